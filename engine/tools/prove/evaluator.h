#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/interpret/interpreter.h"
#include "engine/tools/prove/case.h"
#include "engine/tools/prove/division.h"
#include "engine/tools/prove/meanings.h"

namespace reknit::engine::prove {

/// Runs the checked text of rules and meanings on symbolic values. What is not symbolic goes to the
/// builtins that real runs use. Throws NoValue where those would have none.
class SymEvaluator {
 public:
  using Slots = std::span<Datum>;

  /// `program` may be empty. It keeps the objects that the host gives.
  SymEvaluator(Case& owner, const Meanings& meanings, const Program& program);

  Datum evaluate(const dsl::Expr& expr, Slots slots);
  /// Takes a condition to hold, since the case would otherwise be none.
  void require(Term condition);
  void require(const Datum& condition);
  /// From here on, what is required has to follow from the facts, or NoValue is thrown.
  void take_nothing_for_granted() { is_strict_ = true; }
  /// A rule's `==`.
  Datum equal(const Datum& a, const Datum& b);

  /// The result of a call. Its arguments may be pending.
  Datum call(const Op& op, Arguments arguments) { return make_call(op, arguments).result; }
  /// The same for one that the pattern has matched, whose lists may not exceed the bounds.
  const SymCall& matched_call(const Op& op, Arguments arguments);
  /// A tensor of which only the type is known.
  SymTensor unknown_tensor(TermList shape, Term dtype);
  /// An input of the case, whose reads are noted.
  Datum input(TermList shape, Term dtype);

  void replace(const Datum& old_values, const Datum& new_values);
  /// What the rewrite has replaced, and by what.
  const std::vector<std::pair<Datum, Datum>>& replacements() const { return replacements_; }

 private:
  /// The builtins that are shared with real runs ask nothing of it.
  struct NoHost final : RuleHost {
    bool is_constant(ValueId /*value*/) override { return false; }
    bool is_stored(ValueId /*value*/) override { return false; }
    Datum emit(const Op& /*op*/, Arguments /*arguments*/, const Datum& /*replaced*/) override {
      return Datum::unbound();
    }
  };
  struct Quotient {
    Term dividend;
    Term divisor;
    Division division;
  };

  Datum list(const dsl::Expr& expr, Slots slots);
  Datum items_of(const Datum& source);
  Datum comprehension(const dsl::Expr& expr, Slots slots);
  Datum logic(const dsl::Expr& expr, Slots slots);
  Datum conditional(const dsl::Expr& expr, Slots slots);
  std::optional<Datum> speculate(const dsl::Expr& expr, Slots slots);
  std::optional<Datum> merged(Term condition, const Datum& yes, const Datum& no);
  std::optional<Datum> merged(Term condition, const SymTensor& yes, const SymTensor& no);
  bool may_merge(Term condition) const;
  Term truth_of(const Datum& datum);

  // Builtins; see builtins.cpp.
  Datum apply(dsl::Builtin builtin, std::span<Datum> operands);
  Datum apply_plainly(dsl::Builtin builtin, Arguments operands);
  Datum on_list(dsl::Builtin builtin, std::span<Datum> operands);
  Datum on_tensor(dsl::Builtin builtin, const SymTensor& tensor, Arguments operands);
  Datum on_dtype(dsl::Builtin builtin, std::span<Datum> operands);
  Datum fold(dsl::Builtin op, Datum total, Arguments items);
  Datum result_type(Arguments operands);
  Datum range(Arguments operands);
  Datum position(const Datum& index, std::size_t length);
  Datum count(const Datum& integer);
  Datum proved(const Datum& condition);

  // Numbers and elements; see arithmetic.cpp.
  Datum calculate(dsl::Builtin op, const Datum& a, const Datum& b);
  Datum on_integers(dsl::Builtin op, Term a, Term b);
  Division divide(Term dividend, Term divisor);
  Division divide_sizes(Term dividend, Term divisor);
  Datum negate(const Datum& number);
  Datum equal_scalars(const Scalar& a, const Scalar& b);

  // The forms in which meanings are written; see tensors.cpp.
  Datum on_elements(dsl::Builtin builtin, Arguments operands);
  Datum member(const Family& family, std::span<const Term> index);
  Datum tabulate(const Family& family, Term dtype);
  Datum element_at(const SymTensor& tensor, const Datum& index);
  Datum opaque(const std::string& name, Term dtype, const Datum& operands);
  Datum sum(const Family& family);
  Scalar sum_from(const Family& family, TermList& index, Term start, Term extent);
  Scalar summand(const Family& family, TermList& index, Term position);

  // Calls; see calls.cpp.
  Datum call(const dsl::Expr& expr, Slots slots, Arguments operands);
  Datum call_value(const Datum& callee, const Datum& arguments);
  const SymCall& make_call(const Op& op, Arguments arguments);
  Datum meaning_of(const Op& op, std::span<Datum> arguments);
  Datum run_bodies(const Meanings::Bodies& bodies, Arguments arguments);
  Datum in_place(const Op& functional, Arguments arguments);
  Datum pointwise(const Op& op, Arguments arguments);

  Case& case_;
  Terms& terms_;
  const Meanings& meanings_;
  NoHost host_;
  Environment environment_;

  bool is_strict_ = false;
  bool is_matching_ = false;
  bool is_speculating_ = false;
  std::vector<const Op*> expanding_;
  std::vector<Quotient> quotients_;
  std::vector<std::pair<Datum, Datum>> replacements_;

  // Of the element that is being read.
  TermList summed_;   // The digits of the sums around it.
  TermList reading_;  // The ordinal of its tensor, and its index.
};

/// `fits`, for an argument that may be symbolic.
bool may_pass(const Op& op, std::size_t position, const Datum& argument);

}  // namespace reknit::engine::prove
