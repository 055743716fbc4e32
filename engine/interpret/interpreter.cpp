#include "engine/interpret/interpreter.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <boost/container/small_vector.hpp>

#include "engine/interpret/arithmetic.h"
#include "engine/ops/binding.h"

namespace reknit::engine {
namespace {

using dsl::Builtin;
using dsl::Expr;
using Data = boost::container::small_vector<Datum, 8>;

constexpr Datum kNoAnswer = Datum::unbound();

std::span<Datum> span_of(Data& data) { return {data.data(), data.size()}; }

bool passes_rest(const Expr& call) {
  return !call.operands.empty() && call.operands.back().kind == Expr::Kind::Splat;
}

/// The number of arguments of a call that ends in `*rest`.
std::size_t count_with_rest(Arguments operands) {
  return operands.size() - 1 + operands.back().items().size();
}

/// The arguments that the operands of `call` give to one of its overloads, if they fit it.
std::optional<std::span<Datum>> arguments_for(const dsl::Overload& overload, const Expr& call,
                                              Arguments operands, Workspace& workspace) {
  const Op& op = *overload.op;
  workspace.spend(op.parameters.size());
  const std::span<Datum> arguments = arrange(op, overload.sources, operands, workspace.arena());
  if (passes_rest(call)) {
    const std::size_t given = count_with_rest(operands);
    const auto has_default = [](const Parameter& p) { return p.default_value.has_value(); };
    if (given > arguments.size() ||
        !std::ranges::all_of(std::span(op.parameters).subspan(given), has_default)) {
      return std::nullopt;
    }
    std::ranges::copy(operands.back().items(), arguments.subspan(operands.size() - 1).begin());
  }
  return fits(op, arguments) ? std::optional(arguments) : std::nullopt;
}

}  // namespace

Datum Interpreter::evaluate(const Expr& expr, std::span<Datum> slots, const Datum& replaced) {
  // The body of a declared op is evaluated in the middle of a rewrite.
  const std::span<Datum> outer = std::exchange(slots_, slots);
  failure_ = nullptr;
  Datum value = kNoAnswer;
  try {
    value = eval(expr, replaced);
  } catch (const SizeError&) {
    failure_ = &expr;
  }
  slots_ = outer;
  return value;
}

Datum Interpreter::eval(const Expr& expr, const Datum& replaced) {
  const Datum value = expr.kind == Expr::Kind::Read ? slots_[expr.slot] : dispatch(expr, replaced);
  if (!value.is_bound() && failure_ == nullptr) failure_ = &expr;
  return value;
}

Datum Interpreter::dispatch(const Expr& expr, const Datum& replaced) {
  using enum Expr::Kind;
  switch (expr.kind) {
    case Constant: return expr.constant;
    case Read: return slots_[expr.slot];
    case Bind: return slots_[expr.slot] = eval(expr.operands[0], replaced);
    case Sequence:
      for (const Expr& step : std::span(expr.operands).first(expr.operands.size() - 1)) {
        if (!eval(step).is_bound()) return kNoAnswer;
      }
      return eval(expr.operands.back(), replaced);
    case List: return list(expr);
    case Splat: {
      const Datum items = eval(expr.operands[0]);
      return items.is_list() ? items : kNoAnswer;
    }
    case Comprehension: return comprehension(expr);
    case And:
    case Or: return logic(expr);
    case Conditional: {
      const Truth condition = truth_of(eval(expr.operands[0]));
      if (condition == Truth::Unknown) return kNoAnswer;
      return eval(expr.operands[proved(condition) ? 1 : 2], replaced);
    }
    case Apply:
    case Call:
    case CallBound: return apply(expr, replaced);
    case Replace:
    case Erase:
    case Tag: return edit(expr);
  }
  return kNoAnswer;
}

bool Interpreter::eval_operands(const Expr& expr, std::span<Datum> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = eval(expr.operands[i]);
    if (!values[i].is_bound()) return false;
  }
  return true;
}

Datum Interpreter::list(const Expr& expr) {
  const std::span<Datum> parts = workspace_.allocate(expr.operands.size());
  if (!eval_operands(expr, parts)) return kNoAnswer;
  const auto items_of = [&](std::size_t i) {
    return expr.operands[i].kind == Expr::Kind::Splat ? parts[i].items() : Arguments(&parts[i], 1);
  };
  if (std::ranges::count(expr.operands, Expr::Kind::Splat, &Expr::kind) == 0)
    return Datum::list(parts);
  std::size_t length = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) length += items_of(i).size();
  const std::span<Datum> items = workspace_.allocate(length);
  auto end = items.begin();
  for (std::size_t i = 0; i < parts.size(); ++i) end = std::ranges::copy(items_of(i), end).out;
  return Datum::list(items);
}

/// Ends early after an element whose truth is `stop_at`, which settles `all` and `any`.
Datum Interpreter::comprehension(const Expr& expr, Truth stop_at) {
  const Datum source = eval(expr.operands[0]);
  if (!source.is_list()) return kNoAnswer;
  Data elements;
  for (const Datum& item : source.items()) {
    workspace_.spend(1);
    slots_[expr.slot] = item;
    const Truth wanted = truth_of(eval(expr.operands[1]));
    if (wanted == Truth::Unknown) return kNoAnswer;
    if (refuted(wanted)) continue;
    if (!elements.emplace_back(eval(expr.operands[2])).is_bound()) return kNoAnswer;
    if (stop_at != Truth::Unknown && truth_of(elements.back()) == stop_at) break;
  }
  return workspace_.list(span_of(elements));
}

Datum Interpreter::logic(const Expr& expr) {
  const bool conjunction = expr.kind == Expr::Kind::And;
  const Datum left = eval(expr.operands[0]);
  if (!left.is_bound()) return kNoAnswer;
  if (truth_of(left) == truth(!conjunction)) return Datum::boolean(!conjunction);
  const Datum right = eval(expr.operands[1]);
  if (!right.is_bound()) return kNoAnswer;
  return Datum::of(conjunction ? truth_of(left) & truth_of(right)
                               : truth_of(left) | truth_of(right));
}

Datum Interpreter::apply(const Expr& expr, const Datum& replaced) {
  Data data(expr.operands.size());
  const std::span<Datum> operands = span_of(data);
  const bool built_in = expr.kind == Expr::Kind::Apply;
  if (built_in && (expr.builtin == Builtin::All || expr.builtin == Builtin::Any) &&
      expr.operands[0].kind == Expr::Kind::Comprehension) {
    operands[0] = comprehension(expr.operands[0], truth(expr.builtin == Builtin::Any));
  } else if (!eval_operands(expr, operands)) {
    return kNoAnswer;
  }
  if (!built_in || (!expr.overloads.empty() && !operands[0].is_list() &&
                    std::ranges::any_of(operands, &Datum::is_tensor))) {
    return call(expr, operands, replaced);
  }
  return apply_builtin(expr.builtin, operands, program_, host_, workspace_);
}

Datum Interpreter::call(const Expr& expr, Arguments operands, const Datum& replaced) {
  const auto emit_any = [&](const auto& is_eligible) -> std::optional<Datum> {
    for (const dsl::Overload& overload : expr.overloads) {
      if (!is_eligible(*overload.op)) continue;
      if (const auto arguments = arguments_for(overload, expr, operands, workspace_))
        return host_.emit(overload, *arguments, replaced);
    }
    return std::nullopt;
  };
  // An overload that `*rest` fills comes before one that is left with defaults.
  const auto emit_first = [&](const auto& is_eligible) {
    const auto is_filled = [&](const Op& op) {
      return op.parameters.size() == count_with_rest(operands) && is_eligible(op);
    };
    const std::optional<Datum> filled = passes_rest(expr) ? emit_any(is_filled) : std::nullopt;
    return filled ? filled : emit_any(is_eligible);
  };
  if (expr.kind != Expr::Kind::CallBound)
    return emit_first([](const Op&) { return true; }).value_or(kNoAnswer);
  if (!slots_[expr.slot].is(Datum::Kind::Operator)) return kNoAnswer;
  // As in Python, other arguments may call for another overload of the op that was matched.
  const Op& matched = slots_[expr.slot].as_op();
  const auto is_twin = [&](const Op& op) {
    return op.space == matched.space && op.base == matched.base;
  };
  if (const auto same = emit_first([&](const Op& op) { return &op == &matched; })) return *same;
  return emit_first(is_twin).value_or(kNoAnswer);
}

Datum Interpreter::edit(const Expr& expr) {
  std::array<Datum, 3> operands;
  bool done = false;
  if (expr.kind == Expr::Kind::Replace) {
    const Datum old_values = eval(expr.operands[0]);
    const Datum new_values = old_values.is_bound() ? eval(expr.operands[1], old_values) : kNoAnswer;
    done = new_values.is_bound() && host_.replace(old_values, new_values);
  } else if (!eval_operands(expr, std::span(operands).first(expr.operands.size()))) {
    done = false;
  } else if (expr.kind == Expr::Kind::Erase) {
    done = operands[0].is(Datum::Kind::Node) && host_.erase(operands[0].as_node());
  } else {
    done = operands[0].is_value() && operands[1].is(Datum::Kind::String) &&
           host_.tag(operands[0].id(), operands[1].text(), operands[2]);
  }
  return done ? Datum::none() : kNoAnswer;
}

}  // namespace reknit::engine
