#include "engine/interpret/interpreter.h"

#include <algorithm>
#include <array>

#include "engine/interpret/arithmetic.h"
#include "engine/interpret/codegen.h"
#include "engine/interpret/failure.h"
#include "engine/interpret/queries.h"
#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"
#include "engine/support/utf8.h"

namespace reknit::engine {
namespace {

using code::Instruction;
using code::Opcode;
using code::Register;

constexpr Datum kNoAnswer = Datum::unbound();

bool are_bound(const Frame& frame, std::span<const Register> operands) {
  // NOLINTNEXTLINE(readability-use-anyofallof): it would be unrolled for far longer lists.
  for (const Register operand : operands) {
    if (!frame[operand].is_bound()) [[unlikely]]
      return false;
  }
  return true;
}

std::span<Datum> gather(const Frame& frame, std::span<const Register> operands,
                        Workspace& workspace) {
  const std::span<Datum> values = workspace.allocate(operands.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = frame[operands[i]];
  return values;
}

/// What a loop runs over in place of a list: a string's characters, or an object's items.
[[gnu::noinline]] Datum items_of(const Datum& source, Environment& environment) {
  if (!source.is(Datum::Kind::String)) return items_of_object(source, environment);
  std::string_view text = source.text();
  const std::span<Datum> characters =
      environment.workspace.allocate(std::ranges::count_if(text, starts_character));
  for (Datum& character : characters) {
    const auto length = std::ranges::find_if(text.substr(1), starts_character) - text.begin();
    character = Datum::string(text.substr(0, length));
    text.remove_prefix(length);
  }
  return Datum::list(characters);
}

}  // namespace

Datum Interpreter::evaluate(const dsl::Expr& expr, std::span<Datum> slots, const Datum& replaced) {
  Codegen codegen(slots.size(), true, environment_.host.probe_compiler());
  const code::Routine routine = codegen.routine(expr, true);
  const code::FrameLayout layout = codegen.frame_layout();
  // The value may point into both, so they live as long as any list that a rule makes.
  Arena& arena = environment_.workspace.arena();
  const Frame frame{Image(arena.copy<Image::Word>(codegen.image().take()).data()),
                    arena.allocate<Datum>(layout.registers).data()};
  frame.load(layout);
  std::ranges::copy(slots, frame.registers);
  frame[routine.replaced] = replaced;
  const Datum value = run(frame, routine);
  std::copy_n(frame.registers, slots.size(), slots.begin());
  return value;
}

Datum Interpreter::run(const Frame& frame, const code::Routine& routine) {
  failure_ = nullptr;
  try {
    return execute(frame, routine);
  } catch (const SizeError& error) {
    failure_ = routine.origin;
    refusal_ = error.what();
    return kNoAnswer;
  }
}

std::string Interpreter::cause() const {
  if (failure_ == nullptr) return "a part of it is not bound";
  return refusal_.empty() ? why_no_value(*failure_, failed_on_) : refusal_;
}

[[gnu::noinline]] void Interpreter::note_failure(const Frame& frame,
                                                 const Instruction& instruction) {
  failure_ = instruction.origin;
  refusal_ = std::exchange(environment_.workspace.refusal(), {});
  failed_on_.clear();
  for (const Register operand : frame.image[instruction.operands])
    failed_on_.push_back(frame[operand]);
}

/// Control flow is here, and whatever gives a value is in `compute`.
Datum Interpreter::execute(const Frame& frame, const code::Routine& routine) {
  const std::span<const Instruction> instructions = frame.image[routine.instructions];
  for (std::size_t position = 0; position < instructions.size();) {
    const Instruction& instruction = instructions[position++];
    const Register* operands = frame.image[instruction.operands].data();
    bool goes_on = are_bound(frame, {operands, instruction.operands.count});
    bool jumps = false;
    switch (goes_on ? instruction.opcode : Opcode::Jump) {
      case Opcode::Jump: jumps = true; break;
      case Opcode::Unless: {
        const Truth condition = truth_of(frame[operands[0]]);
        goes_on = condition != Truth::Unknown;
        jumps = refuted(condition);
        break;
      }
      case Opcode::Settle: {
        const bool decisive = instruction.builtin == dsl::Builtin::Any;
        jumps = truth_of(frame[operands[0]]) == truth(decisive);
        if (jumps) frame[instruction.target] = Datum::boolean(decisive);
        break;
      }
      case Opcode::Next: {
        const Arguments left = frame[operands[0]].items();
        jumps = left.empty();
        if (jumps) break;
        environment_.workspace.spend(1);
        frame[instruction.target] = left.front();
        frame[operands[0]] = Datum::list(left.subspan(1));
        break;
      }
      default: goes_on = (frame[instruction.target] = compute(frame, instruction)).is_bound();
    }
    if (!goes_on) [[unlikely]] {
      if (instruction.origin != nullptr && failure_ == nullptr) note_failure(frame, instruction);
      return kNoAnswer;
    }
    if (jumps) position = instruction.jump;
  }
  return frame[routine.result];
}

[[gnu::always_inline]] inline Datum Interpreter::compute(const Frame& frame,
                                                         const Instruction& instruction) {
  const std::span<const Register> operands = frame.image[instruction.operands];
  const auto operand = [&](std::size_t i) -> const Datum& { return frame[operands[i]]; };
  Workspace& workspace = environment_.workspace;
  switch (instruction.opcode) {
    case Opcode::Move: return operand(0);
    case Opcode::ApplyOrCall:
      if (!operand(0).is_list() &&
          std::ranges::any_of(operands, [&](Register i) { return frame[i].is_tensor(); })) {
        return call(frame, instruction);
      }
      [[fallthrough]];
    case Opcode::Apply: {
      const BuiltinFunction function = function_of(instruction.builtin);
      if (operands.size() == 1) return function({&operand(0), 1}, environment_);
      if (operands.size() == 2) return function(std::array{operand(0), operand(1)}, environment_);
      return function(gather(frame, operands, workspace), environment_);
    }
    case Opcode::Call: return call(frame, instruction);
    case Opcode::List: return Datum::list(gather(frame, operands, workspace));
    case Opcode::CallValue:
    case Opcode::Evaluate:
    case Opcode::Matches: return ask_host(frame, instruction);
    case Opcode::Splat:
      return operand(0).is_list() ? operand(0) : items_of(operand(0), environment_);
    case Opcode::Concat: return concatenate(frame, operands);
    case Opcode::Combine: {
      const Truth left = truth_of(operand(0));
      const Truth right = truth_of(operand(1));
      return Datum::of(instruction.builtin == dsl::Builtin::All ? left & right : left | right);
    }
    case Opcode::Reserve:
      return Datum::list(workspace.allocate(operand(0).items().size()).first(0));
    case Opcode::Append: {
      const Arguments items = frame[instruction.target].items();
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): `Reserve` made the room.
      const_cast<Datum*>(items.data())[items.size()] = operand(0);
      return Datum::list({items.data(), items.size() + 1});
    }
    case Opcode::Seal: return workspace.seal(operand(0).items());
    default: return edit(frame, instruction);
  }
}

Datum Interpreter::concatenate(const Frame& frame, std::span<const Register> lists) {
  std::size_t length = 0;
  for (const Register list : lists) length += frame[list].items().size();
  const std::span<Datum> items = environment_.workspace.allocate(length);
  auto end = items.begin();
  for (const Register list : lists) end = std::ranges::copy(frame[list].items(), end).out;
  return Datum::list(items);
}

Datum Interpreter::edit(const Frame& frame, const Instruction& instruction) {
  const std::span<const Register> operands = frame.image[instruction.operands];
  const Datum& first = frame[operands[0]];
  RuleHost& host = environment_.host;
  bool done = false;
  if (instruction.opcode == Opcode::Replace) {
    done = host.replace(first, frame[operands[1]]);
  } else if (instruction.opcode == Opcode::Erase) {
    done = first.is(Datum::Kind::Node) && host.erase(first.as_node());
  } else {
    const Datum& key = frame[operands[1]];
    const auto tag = [&](const Datum& value) {
      return value.is_value() && host.tag(value.id(), key.text(), frame[operands[2]]);
    };
    done = key.is(Datum::Kind::String) &&
           std::ranges::all_of(first.is_list() ? first.items() : Arguments(&first, 1), tag);
  }
  return done ? Datum::none() : kNoAnswer;
}

Datum Interpreter::call(const Frame& frame, const Instruction& instruction) {
  const auto& site = frame.image.at<code::CallSite>(instruction.detail);
  const code::Callee* chosen = nullptr;
  std::span<Datum> arguments;
  const auto choose_any = [&](const auto& is_eligible) {
    for (const code::Callee& callee : frame.image[site.callees]) {
      const Op& op = frame[callee.op].as_op();
      if (!is_eligible(callee)) continue;
      arguments = gather(frame, frame.image[callee.arguments], environment_.workspace);
      if (site.rest != code::kNoRegister && !put_rest(op, arguments.first(callee.rest_to),
                                                      callee.rest_from, frame[site.rest].items()))
        continue;
      if (fits(op, arguments)) return chosen = &callee, true;
    }
    return false;
  };
  // An overload that `*rest` fills comes before one that is left with defaults.
  const auto choose = [&](const auto& takes_op) {
    const auto is_eligible = [&](const code::Callee& callee) {
      return takes_op(frame[callee.op].as_op());
    };
    const auto is_filled = [&](const code::Callee& callee) {
      return callee.rest_to == callee.rest_from + frame[site.rest].items().size() &&
             is_eligible(callee);
    };
    return (site.rest != code::kNoRegister && choose_any(is_filled)) || choose_any(is_eligible);
  };
  if (site.matched == code::kNoRegister) {
    choose([](const Op&) { return true; });
  } else if (frame[site.matched].is(Datum::Kind::Operator)) {
    // As in Python, other arguments may call for another overload of the op that was matched.
    const Op& matched = frame[site.matched].as_op();
    if (!choose([&](const Op& op) { return &op == &matched; }))
      choose([&](const Op& op) { return op.space == matched.space && op.base == matched.base; });
  }
  if (chosen == nullptr) return kNoAnswer;
  return environment_.host.emit(
      frame[chosen->op].as_op(), arguments,
      site.replaced == code::kNoRegister ? kNoAnswer : frame[site.replaced]);
}

[[gnu::noinline]] Datum Interpreter::ask_host(const Frame& frame, const Instruction& instruction) {
  RuleHost& host = environment_.host;
  const Arguments operands =
      gather(frame, frame.image[instruction.operands], environment_.workspace);
  if (instruction.opcode == Opcode::Evaluate) {
    return host.value_of(
        [&] { return execute(frame, frame.image.at<code::Routine>(instruction.detail)); });
  }
  if (instruction.opcode == Opcode::Matches) {
    const Datum answer = host.matches(frame, instruction.detail, operands);
    failure_ = nullptr;  // A condition of the pattern may have had no value.
    return answer;
  }
  const Datum replaced =
      instruction.detail == code::kNoRegister ? kNoAnswer : frame[instruction.detail];
  const Arguments arguments = operands[1].items();
  if (operands[0].is(Datum::Kind::Operator))
    return call_any(operands[0].as_op(), arguments, replaced);
  return operands[0].is_list() && arguments.size() == 1
             ? call_chain(operands[0].items(), arguments[0], replaced)
             : kNoAnswer;
}

/// Other arguments may call for another overload of the op that was matched.
Datum Interpreter::call_any(const Op& op, Arguments leading, const Datum& replaced) {
  const auto bind = [&](const Op& overload) -> std::optional<Arguments> {
    const std::span<Datum> arguments = with_defaults(overload, {}, environment_.workspace.arena());
    if (!put_rest(overload, arguments, 0, leading) || !fits(overload, arguments))
      return std::nullopt;
    return arguments;
  };
  if (const auto arguments = bind(op)) return environment_.host.emit(op, *arguments, replaced);
  for (const Op* other : overloads_of(op.space, op.base)) {
    if (const auto arguments = bind(*other))
      return environment_.host.emit(*other, *arguments, replaced);
  }
  return kNoAnswer;
}

Datum Interpreter::call_chain(Arguments nodes, Datum operand, const Datum& replaced) {
  const Graph& graph = environment_.program.graph;
  Arena& arena = environment_.workspace.arena();
  for (const Datum& link : nodes) {
    if (!operand.is_tensor() || !link.is(Datum::Kind::Node) || !is_link(graph, link.as_node()))
      return kNoAnswer;
    environment_.workspace.spend(1);
    const NodeId node = link.as_node();
    const Arguments matched = graph.resolved_arguments(node, arena);
    const Arguments arguments = map_leaves(matched, arena, [&](const Datum& leaf) {
      return leaf == matched.front() ? operand : leaf;
    });
    // An op without inference gives the type that it gave, if it gets the type that it got.
    Datum like = &link == &nodes.back() ? replaced : kNoAnswer;
    if (&operand.type() == &matched.front().type()) like = graph.result(node);
    operand = environment_.host.emit(graph.op(node), arguments, like);
  }
  return operand;
}

}  // namespace reknit::engine
