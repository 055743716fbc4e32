#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "dsl/ir/builtins.h"
#include "dsl/source/source.h"
#include "engine/ops/op.h"

namespace reknit::dsl {

/// A variable of a running rule. Names and the unnamed parts of a pattern each have one.
using Slot = std::uint32_t;

struct Probe;

/// One op that a call in a replacement may turn out to be.
struct Overload {
  const engine::Op* op = nullptr;
  std::vector<int>
      sources;  // For each parameter, an operand of the call, or `Placement::kOmitted`.

  /// The parameters that a `*rest` stands for: those between the positional arguments and a
  /// keyword.
  std::pair<std::uint32_t, std::uint32_t> gap() const {
    const auto is_omitted = [](int source) { return source < 0; };
    const auto first = std::ranges::find_if(sources, is_omitted);
    const auto last = std::find_if_not(first, sources.end(), is_omitted);
    return {static_cast<std::uint32_t>(first - sources.begin()),
            static_cast<std::uint32_t>(last - sources.begin())};
  }
};

/// A checked expression. Names are slots, options are constants and `def`s are inlined.
struct Expr {
  enum class Kind : std::uint8_t {
    //                 operands
    Constant,       //
    Read,           //
    Bind,           // the value for `slot`
    Sequence,       // steps, of which the last gives the value
    List,           // items
    Splat,          // a list, whose items join the list around it
    Comprehension,  // the list that `slot` runs over, a condition, the element
    And,            // left, right
    Or,             // left, right
    Conditional,    // condition, if true, if false
    Apply,          // the arguments of `builtin`, or of `overloads` if one is a tensor
    Call,  // the arguments of the first of `overloads` that they fit; a last Splat gives the rest
    CallBound,  // the same, for the overload whose op `slot` holds
    CallValue,  // any op, or a chain of calls; the list of its arguments
    Replace,    // what was matched, what takes its place
    Erase,      // a matched assert
    Tag,        // a value, a key, the tag
  };

  Kind kind = Kind::Constant;
  Builtin builtin = Builtin::Add;
  bool is_limit = false;  // The constant is a `@limit` option.
  Slot slot = 0;
  engine::Datum constant;
  std::vector<Expr> operands;
  std::vector<Overload> overloads;
  std::shared_ptr<const Probe> probe;  // Of `matches`, whose operands it takes as parameters.
  Place place;

  bool applies(Builtin which) const { return kind == Kind::Apply && builtin == which; }
  /// An `assert` is a conditional that has no value otherwise.
  bool is_assert() const {
    return kind == Kind::Conditional && operands[2].kind == Kind::Constant &&
           !operands[2].constant.is_bound();
  }
};

template <class... Operands>
Expr make_expr(Expr::Kind kind, Place place, Operands... operands) {
  Expr expr{.kind = kind, .place = place};
  expr.operands.reserve(sizeof...(operands));
  (expr.operands.push_back(std::move(operands)), ...);
  return expr;
}

inline Expr make_constant(engine::Datum value, Place place) {
  return {.constant = value, .place = place};
}

template <class... Operands>
Expr make_apply(Builtin builtin, Place place, Operands... operands) {
  Expr expr = make_expr(Expr::Kind::Apply, place, std::move(operands)...);
  expr.builtin = builtin;
  return expr;
}

inline Expr make_read(Slot slot, Place place) {
  return {.kind = Expr::Kind::Read, .slot = slot, .place = place};
}

inline Expr make_bind(Slot slot, Expr value) {
  const Place place = value.place;
  Expr bind = make_expr(Expr::Kind::Bind, place, std::move(value));
  bind.slot = slot;
  return bind;
}

template <class Predicate>
bool any_part(const Expr& expr, const Predicate& holds) {
  return holds(expr) || std::ranges::any_of(expr.operands, [&](const Expr& operand) {
           return any_part(operand, holds);
         });
}

/// The body of an op, which computes it from other ops. The first slots hold the arguments.
struct Definition {
  const engine::Op* op = nullptr;
  Expr body;
  std::size_t slot_count = 0;
};

}  // namespace reknit::dsl
