#include "engine/interpret/interpreter.h"

#include <algorithm>
#include <array>

#include "engine/interpret/arithmetic.h"
#include "engine/interpret/codegen.h"
#include "engine/ops/binding.h"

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

/// Puts a call's `*rest` after its `leading` arguments, unless the op takes fewer or needs more.
bool fill(const Op& op, std::span<Datum> arguments, std::size_t leading, Arguments rest) {
  const auto has_default = [](const Parameter& p) { return p.default_value.has_value(); };
  if (leading + rest.size() > arguments.size() ||
      !std::ranges::all_of(std::span(op.parameters).subspan(leading + rest.size()), has_default)) {
    return false;
  }
  std::ranges::copy(rest, arguments.subspan(leading).begin());
  return true;
}

}  // namespace

Datum Interpreter::evaluate(const dsl::Expr& expr, std::span<Datum> slots, const Datum& replaced) {
  Codegen codegen(slots.size(), true);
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
  } catch (const SizeError&) {
    failure_ = routine.origin;
    return kNoAnswer;
  }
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
      if (failure_ == nullptr) failure_ = instruction.origin;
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
    case Opcode::Splat: return operand(0).is_list() ? operand(0) : kNoAnswer;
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
    done = first.is_value() && key.is(Datum::Kind::String) &&
           host.tag(first.id(), key.text(), frame[operands[2]]);
  }
  return done ? Datum::none() : kNoAnswer;
}

Datum Interpreter::call(const Frame& frame, const Instruction& instruction) {
  const auto& site = frame.image.at<code::CallSite>(instruction.detail);
  const std::size_t leading = instruction.operands.count - 1;
  const code::Callee* chosen = nullptr;
  std::span<Datum> arguments;
  const auto choose_any = [&](const auto& is_eligible) {
    for (const code::Callee& callee : frame.image[site.callees]) {
      const Op& op = frame[callee.op].as_op();
      if (!is_eligible(op)) continue;
      arguments = gather(frame, frame.image[callee.arguments], environment_.workspace);
      if (site.rest != code::kNoRegister && !fill(op, arguments, leading, frame[site.rest].items()))
        continue;
      if (fits(op, arguments)) return chosen = &callee, true;
    }
    return false;
  };
  // An overload that `*rest` fills comes before one that is left with defaults.
  const auto choose = [&](const auto& is_eligible) {
    const auto is_filled = [&](const Op& op) {
      return op.parameters.size() == leading + frame[site.rest].items().size() && is_eligible(op);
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
  return emit(frame, *chosen, arguments,
              site.replaced == code::kNoRegister ? kNoAnswer : frame[site.replaced]);
}

Datum Interpreter::emit(const Frame& frame, const code::Callee& callee, std::span<Datum> arguments,
                        const Datum& replaced) {
  const Op& op = frame[callee.op].as_op();
  if (callee.body.result == code::kNoRegister)
    return environment_.host.emit(op, arguments, replaced, nullptr);
  // The body sees what the op would be given: 2.0, where the schema says `float` and the rule 2.
  resolve(op, arguments, environment_.workspace.arena());
  const auto expand = [&] {
    std::ranges::copy(arguments, &frame[callee.parameters]);
    frame[callee.body.replaced] = replaced;
    return run(frame, callee.body);
  };
  const RuleHost::Body body(expand);
  return environment_.host.emit(op, arguments, replaced, &body);
}

}  // namespace reknit::engine
