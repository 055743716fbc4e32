#include "engine/interpret/codegen.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/interpret/simplify.h"
#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"

namespace reknit::engine {

using code::kNoRegister;
using code::Opcode;
using dsl::Builtin;
using dsl::Expr;

void Frame::load(const code::FrameLayout& layout) const {
  std::fill_n(registers, layout.registers, Datum::unbound());
  for (const auto& [plain, target, kind, start, count] : image[layout.constants]) {
    using enum code::Constant::Kind;
    switch (kind) {
      case Plain: registers[target] = plain; break;
      case String: registers[target] = Datum::string(image[Ref<char>{start, count}]); break;
      case Opaque: registers[target] = Datum::opaque(image[Ref<char>{start, count}]); break;
      case List: registers[target] = Datum::list({registers + start, count}); break;
      case Op: registers[target] = Datum::of(op_with_id(start)); break;
    }
  }
}

code::Register Codegen::allocate(std::size_t count) {
  return std::exchange(registers_, registers_ + static_cast<Register>(count));
}

code::Register Codegen::constant(const Datum& value) {
  constexpr std::size_t kLookedBackAt = 16;  // Few differ, and one held twice does no harm.
  for (const code::Constant& known :
       constants_ | std::views::reverse | std::views::take(kLookedBackAt)) {
    if (known.kind == code::Constant::Kind::Plain && known.plain == value) return known.target;
  }
  const Register target = allocate();
  define(target, value);
  return target;
}

void Codegen::define(Register target, const Datum& value) {
  using enum code::Constant::Kind;
  if (value.is_list()) {
    const Arguments items = value.items();
    const Register first = allocate(items.size());
    for (Register i = 0; i < items.size(); ++i) define(first + i, items[i]);
    constants_.push_back({{}, target, List, first, static_cast<std::uint32_t>(items.size())});
  } else if (value.is(Datum::Kind::String) || value.is(Datum::Kind::Opaque)) {
    const auto [offset, count] = image_.add(value.text());
    constants_.push_back(
        {{}, target, value.is(Datum::Kind::String) ? String : Opaque, offset, count});
  } else if (value.is(Datum::Kind::Operator) && has_fixed_id(value.as_op())) {
    constants_.push_back({{}, target, Op, value.as_op().id});
  } else {
    constants_.push_back({value, target});
  }
}

std::size_t Codegen::emit(const Expr& origin, code::Instruction instruction,
                          const Registers& operands) {
  instruction.operands = image_.add(operands);
  instruction.origin = for_tools_ ? &origin : nullptr;
  instructions_.push_back(instruction);
  return instructions_.size() - 1;
}

code::Register Codegen::produce(const Expr& origin, code::Instruction instruction,
                                const Registers& operands) {
  instruction.target = allocate();
  emit(origin, instruction, operands);
  return instruction.target;
}

void Codegen::land(std::size_t position) {
  instructions_[position].jump = static_cast<std::uint32_t>(instructions_.size());
}

code::Routine Codegen::routine(const Expr& expr, bool takes_replaced) {
  std::vector<code::Instruction> outer = std::exchange(instructions_, {});
  const Register replaced = takes_replaced ? allocate() : kNoRegister;
  const Register result = compile(expr, replaced);
  return {image_.add(std::exchange(instructions_, std::move(outer))), result, replaced,
          for_tools_ ? &expr : nullptr};
}

code::Register Codegen::compile(const Expr& expr, Register replaced) {
  const Register slot = expr.slot;
  using enum Expr::Kind;
  switch (expr.kind) {
    case Constant: return constant(expr.constant);
    case Read: return for_tools_ ? produce(expr, {Opcode::Move}, {slot}) : slot;
    case Bind: emit(expr, {.target = slot}, {compile(expr.operands[0], replaced)}); return slot;
    case Sequence:
      for (const Expr& step : std::span(expr.operands).first(expr.operands.size() - 1))
        compile(step);
      return compile(expr.operands.back(), replaced);
    case List: return list(expr);
    case Splat: return produce(expr, {Opcode::Splat}, compile_operands(expr));
    case Comprehension: return loop(expr, expr);
    case And:
    case Or: return logic(expr);
    case Conditional: return conditional(expr, replaced);
    case Apply:
    case Call:
    case CallBound: return apply(expr, replaced);
    case CallValue:
      return produce(expr, {.opcode = Opcode::CallValue, .detail = replaced},
                     compile_operands(expr));
    case Replace: {
      const Register old_values = compile(expr.operands[0]);
      return produce(expr, {Opcode::Replace}, {old_values, compile(expr.operands[1], old_values)});
    }
    case Erase: return produce(expr, {Opcode::Erase}, compile_operands(expr));
    case Tag: return produce(expr, {Opcode::Tag}, compile_operands(expr));
  }
  return kNoRegister;
}

Codegen::Registers Codegen::compile_operands(const Expr& expr) {
  Registers operands;
  operands.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) operands.push_back(compile(operand));
  return operands;
}

code::Register Codegen::list(const Expr& expr) {
  Registers lists;
  Registers items;
  for (const Expr& item : expr.operands) {
    if (item.kind != Expr::Kind::Splat) {
      items.push_back(compile(item));
      continue;
    }
    if (!items.empty()) lists.push_back(produce(expr, {Opcode::List}, std::exchange(items, {})));
    lists.push_back(compile(item));
  }
  if (lists.empty()) return produce(expr, {Opcode::List}, items);
  if (!items.empty()) lists.push_back(produce(expr, {Opcode::List}, items));
  return produce(expr, {Opcode::Concat}, lists);
}

code::Register Codegen::logic(const Expr& expr) {
  const Builtin whole = expr.kind == Expr::Kind::And ? Builtin::All : Builtin::Any;
  const Register target = allocate();
  const Register left = compile(expr.operands[0]);
  const std::size_t settled = emit(expr, {Opcode::Settle, whole, 0, target}, {left});
  emit(expr, {Opcode::Combine, whole, 0, target}, {left, compile(expr.operands[1])});
  land(settled);
  return target;
}

code::Register Codegen::conditional(const Expr& expr, Register replaced) {
  const Register target = allocate();
  const std::size_t otherwise = emit(expr, {Opcode::Unless}, {compile(expr.operands[0])});
  emit(expr, {.target = target}, {compile(expr.operands[1], replaced)});
  const std::size_t done = emit(expr, {Opcode::Jump}, {});
  land(otherwise);
  emit(expr, {.target = target}, {compile(expr.operands[2], replaced)});
  land(done);
  return target;
}

/// `expr` is the comprehension itself, or an `all` or `any` of it, which makes no list.
code::Register Codegen::loop(const Expr& expr, const Expr& comprehension) {
  const bool quantifies = &expr != &comprehension;
  const Register left = produce(expr, {Opcode::Splat}, {compile(comprehension.operands[0])});
  const Register total =
      quantifies ? produce(expr, {}, {constant(Datum::boolean(expr.builtin == Builtin::All))})
                 : produce(expr, {Opcode::Reserve}, {left});
  const auto next = static_cast<std::uint32_t>(
      emit(expr, {.opcode = Opcode::Next, .target = comprehension.slot}, {left}));
  if (const Expr& wanted = comprehension.operands[1];
      wanted.kind != Expr::Kind::Constant || wanted.constant != Datum::boolean(true)) {
    emit(expr, {.opcode = Opcode::Unless, .jump = next}, {compile(wanted)});
  }
  const Register element = compile(comprehension.operands[2]);
  std::size_t settled = next;
  if (quantifies) {
    emit(expr, {Opcode::Combine, expr.builtin, 0, total}, {total, element});
    settled = emit(expr, {Opcode::Settle, expr.builtin, 0, total}, {total});
  } else {
    emit(expr, {.opcode = Opcode::Append, .target = total}, {element});
  }
  emit(expr, {.opcode = Opcode::Jump, .jump = next}, {});
  land(next);
  land(settled);
  return quantifies ? total : produce(expr, {Opcode::Seal}, {total});
}

code::Register Codegen::apply(const Expr& expr, Register replaced) {
  if ((expr.applies(Builtin::All) || expr.applies(Builtin::Any)) &&
      expr.operands[0].kind == Expr::Kind::Comprehension) {
    return loop(expr, expr.operands[0]);
  }
  if (expr.applies(Builtin::Evaluate) || expr.applies(Builtin::Matches)) return special_form(expr);
  if (expr.applies(Builtin::Tabulate)) return compile(expr.operands.back(), replaced);
  const Registers operands = compile_operands(expr);
  const bool is_builtin = expr.kind == Expr::Kind::Apply;
  if (is_builtin && expr.overloads.empty())
    return produce(expr, {Opcode::Apply, expr.builtin}, operands);

  std::vector<code::Callee> callees;
  callees.reserve(expr.overloads.size());
  for (const dsl::Overload& overload : expr.overloads)
    callees.push_back(callee(overload, operands));
  code::CallSite site{image_.add(callees), replaced};
  if (expr.kind == Expr::Kind::CallBound) site.matched = expr.slot;
  if (!operands.empty() && expr.operands.back().kind == Expr::Kind::Splat)
    site.rest = operands.back();
  return produce(expr,
                 {.opcode = is_builtin ? Opcode::ApplyOrCall : Opcode::Call,
                  .builtin = expr.builtin,
                  .detail = image_.add_one(site)},
                 operands);
}

code::Register Codegen::special_form(const Expr& expr) {
  if (expr.applies(Builtin::Evaluate)) {
    const std::uint32_t detail = image_.add_one(routine(expr.operands[0]));
    return produce(expr, {.opcode = Opcode::Evaluate, .detail = detail}, {});
  }
  const std::uint32_t detail = compile_probe_ == nullptr ? 0 : compile_probe_(expr, *this);
  return produce(expr, {.opcode = Opcode::Matches, .detail = detail}, compile_operands(expr));
}

code::Callee Codegen::callee(const dsl::Overload& overload, const Registers& operands) {
  Registers arguments;
  arguments.reserve(overload.sources.size());
  for (std::size_t i = 0; i < overload.sources.size(); ++i) {
    const int source = overload.sources[i];
    arguments.push_back(source != Placement::kOmitted
                            ? operands[static_cast<std::size_t>(source)]
                            : constant(overload.op->parameters[i].default_value.value_or(Datum())));
  }
  const auto [rest_from, rest_to] = overload.gap();
  return {constant(Datum::of(*overload.op)), image_.add(arguments), rest_from, rest_to};
}

std::vector<Image::Word> compile_definition(const dsl::Definition& definition, bool for_tools) {
  const bool is_fake = any_part(definition.body, [](const Expr& part) {
    return !part.overloads.empty() && part.overloads.front().op == &fake_op();
  });
  Codegen codegen(definition.slot_count, for_tools);
  const code::Routine body = for_tools ? codegen.routine(definition.body, true)
                                       : codegen.routine(simplified(definition.body), true);
  codegen.image().add_one(
      code::Definition{body, codegen.frame_layout(), static_cast<std::uint32_t>(is_fake)});
  return codegen.image().take();
}

}  // namespace reknit::engine
