#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/sema/call.h"
#include "dsl/sema/expression.h"

namespace reknit::dsl {

/// Gives an expression its type, and lowers it.
class ExpressionChecker {
 public:
  using Syntax = syntax::Expr;

  ExpressionChecker(Scope& scope, Context context) : scope_(scope), context_(context) {}

  Typed check(const Syntax& expr);
  Expr condition(const Syntax& expr);

 private:
  Place place(const Syntax& expr) const { return scope_.place(expr.span); }
  /// What stands in for an expression that was reported, and causes no further report.
  Typed unknown(const Syntax& expr) const {
    return {make_constant({}, place(expr)), StaticType::from_host()};
  }
  Typed mistake(const Syntax& expr, std::string message, std::string_view code = "invalid") const;
  Typed check(const Syntax& expr, StaticType expected);

  Typed name(const Syntax& expr);
  Typed list(const Syntax& expr);
  Typed attribute(const Syntax& expr);
  Typed unknown_attribute(const Syntax& expr, std::span<const std::string_view> known) const;
  Typed attribute_of_object(const Syntax& expr, Typed object, const BuiltinName* builtin);
  Typed tag(const Syntax& meta, const Syntax& key, const Syntax& whole, bool presence);
  Typed subscript(const Syntax& expr);
  Typed negation(Expr operand, const Syntax& whole) const;
  Typed logic(const Syntax& expr);
  Typed conditional(const Syntax& expr);
  Typed comparison(const Syntax& expr);
  Typed membership(const Syntax& expr);
  bool holds_op(const Syntax& expr) const;
  Typed membership_in_group(const Syntax& expr);
  Typed relation(const Syntax& expr);
  Typed arithmetic(const Syntax& expr);
  std::vector<Overload> tensor_operator(const Syntax& expr, std::vector<StaticType> types) const;
  Typed comprehension(const Syntax& expr);

  // Calls; see expression_calls.cpp.
  Typed call(const Syntax& expr);
  std::optional<Typed> call_method_of_object(const Syntax& expr);
  bool calls_a_value(const Syntax& callee) const;
  Typed call_value(const Syntax& expr);
  Typed call_op(const CallSite& site, const Syntax& expr, std::span<const StaticType> types,
                Typed result);
  Typed call_builtin(const CallSite& site, const Syntax& expr, std::span<const StaticType> types,
                     Typed result);
  void add_overloads(const CallSite& site, std::span<const StaticType> types, Typed& call,
                     bool report);
  Typed wrong_arity(const BuiltinName& builtin, const Syntax& expr) const;
  Typed inline_def(const CallSite& site, const Syntax& expr);
  Typed call_host(const CallSite& site, const Syntax& expr);

  // The builtins that take more than values; see special_forms.cpp.
  Typed special_form(const CallSite& site, const Syntax& expr);
  Typed matches(const CallSite& site, const Syntax& expr);
  Typed tabulate(const CallSite& site, const Syntax& expr);
  Typed reduce(const CallSite& site, const Syntax& expr);

  Scope& scope_;
  Context context_;
};

}  // namespace reknit::dsl
