#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dsl/ir/pattern.h"
#include "dsl/sema/call.h"
#include "engine/support/function_ref.h"

namespace reknit::dsl {

/// Flattens nested syntax into constraints, appending them to one pattern.
class PatternChecker {
 public:
  PatternChecker(Scope& scope, std::vector<Constraint>& constraints)
      : scope_(scope), constraints_(constraints) {}

  /// With a `subject`, the last statement is a bare pattern that describes it.
  void statements(const syntax::Section& match, std::optional<Slot> subject);
  /// `is_parameter` tells the names that a binding may define although they exist.
  void conditions(const syntax::Section& where,
                  engine::FunctionRef<bool(const std::string&)> is_parameter);
  /// The alternatives of a named pattern, whose parameters stand for `arguments`.
  OneOf expand(const Entity& entity, std::span<const Slot> arguments, Slot subject) const;

  /// Adds the constraints under which `subject` is what `expr` describes.
  void constrain(const syntax::Expr& expr, Slot subject);

 private:
  using Syntax = syntax::Expr;

  template <class What>
  void add(What what, const Syntax& expr) {
    constraints_.push_back({std::move(what), scope_.place(expr.span)});
  }

  void statement(const syntax::Statement& line);
  void last_statement(const syntax::Statement& line, Slot subject);
  Slot find_or_declare(const Syntax& name);
  Slot variable(const Syntax& name, StaticType type);
  void narrow(Slot slot, StaticType found, const Syntax& expr);
  Term term(const Syntax& expr, StaticType expected);
  Slot slot_for(const Syntax& expr, StaticType expected);
  bool is_about_sizes(const Syntax& expr) const;
  bool names_results(const Syntax& expr) const;
  StaticType apparent_type(const Syntax& expr) const;
  void compute(const Syntax& expr, Slot subject);
  void call(const Syntax& expr, Slot subject);
  void declare_names_in(const Syntax& expr);
  void call_of(const CallSite& site, const Syntax& expr, Slot subject);
  Term shape_term(const Syntax& shape, StaticType expected);

  // Calls of any op, and chains; see pattern_paths.cpp.
  void call_of_any_op(const CallSite& site, const Syntax& expr, Slot subject);
  static bool is_chain(const Syntax& callee);
  void chain(const Syntax& expr, Slot subject);

  // Alternatives and named patterns; see pattern_choices.cpp.
  void choice(const Syntax& expr, Slot subject);
  void use_named_pattern(const CallSite& site, const Syntax& expr, Slot subject);

  // Lists and runs; see pattern_lists.cpp.
  void list(const Syntax& expr, Slot subject);
  Segment stretch(const Syntax& expr, StaticType item);
  bool over_results(const Syntax& expr, Run& run);
  std::size_t loop_source(const Syntax& source, Run& run);
  void comprehension(const Syntax& expr, StaticType item, Run& run);

  Scope& scope_;
  std::vector<Constraint>& constraints_;
};

}  // namespace reknit::dsl
