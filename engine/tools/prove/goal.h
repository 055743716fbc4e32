#pragma once

#include <optional>

#include "engine/tools/prove/evaluator.h"
#include "engine/tools/prove/solver.h"

namespace reknit::engine::prove {

/// Shows that two tensors of one type have the same elements in a case. It splits the case until
/// each side is one formula, and asks the solver about those that are not the same term.
class Goal {
 public:
  /// Hears of a part that stays open: the formulas under which the two sides may differ. The facts
  /// and the reads of the case are those of that part. It returns whether to look for more.
  using OnOpen = FunctionRef<bool(const TermList& formulas)>;

  Goal(Case& owner, Solver& solver, bool is_finite, OnOpen on_open)
      : case_(owner), solver_(solver), is_finite_(is_finite), on_open_(on_open) {}

  /// `facts` are those of the whole case.
  bool prove(const Facts::Ptr& facts, const SymTensor& before, const SymTensor& after,
             Domain domain);
  /// Whether a model has shown that the last two tensors can have an element.
  bool has_element() const;

 private:
  bool holds(const Facts::Ptr& facts, Domain domain);
  bool is_ruled_out(const Facts::Ptr& facts, Term condition);
  bool holds_if(const Facts::Ptr& facts, Term condition, Domain domain);
  bool holds_either_way(const Facts::Ptr& facts, Term condition, Domain domain);
  bool settle(const Facts::Ptr& facts, Term difference, Domain domain);
  Term digit_below(Term extent);

  Case& case_;
  Solver& solver_;
  bool is_finite_;
  OnOpen on_open_;

  const SymTensor* before_ = nullptr;
  const SymTensor* after_ = nullptr;
  Facts::Ptr with_elements_;
  TermList index_;
  std::size_t parts_ = 0;
  bool has_given_up_ = false;
};

}  // namespace reknit::engine::prove
