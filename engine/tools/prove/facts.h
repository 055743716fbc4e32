#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <boost/container/flat_map.hpp>

#include "engine/tools/prove/term.h"

namespace reknit::engine::prove {

/// What holds in one case, in a form that simplifies terms: equations are solved for a variable or
/// rewrite a product, and bounds settle comparisons. It is sound, and leaves the rest to the
/// solver.
class Facts : public std::enable_shared_from_this<Facts> {
 public:
  using Ptr = std::shared_ptr<const Facts>;

  Ptr with(Term condition) const;
  /// A digit that is known to be `value`, in terms of newer digits.
  Ptr with_digit(Term digit, Term value) const;
  bool are_contradictory() const { return contradictory_; }

  /// An equal term, in which nothing is left that the facts decide.
  Term normal(Term term) const;
  bool imply(Term condition) const { return normal(condition).is_true(); }
  /// A bound from above in which no digit is left, if there is one.
  std::optional<Term> greatest(Term number) const;
  /// Like `divided`, also where only an equal product shows the divisor.
  std::optional<Monomial> divide(const Monomial& dividend, const Monomial& divisor) const;

  /// For the solver: all that `normal` has not used up, some further formulas, and the extents of
  /// their digits.
  TermList formulas(const TermList& further = {}) const;
  /// That each digit in these terms lies below its extent.
  TermList extents_in(const TermList& terms) const;

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates.
  struct Product {
    Monomial from;
    Monomial to;
    std::uint64_t unknowns;
  };

  std::shared_ptr<Facts> copy() const;
  void settle(TermList pending, std::uint64_t touched);
  void absorb(Term fact);
  void absorb_bound(Term fact);
  void absorb_equation(Term number);
  bool solve_for_variable(Term number);
  void solve(Term variable, Term value);
  void keep(Term fact);
  void note_positive(Term number);
  bool is_positive(Term atom) const;

  Term simplified(Term term) const;
  Term with_products_rewritten(Term number) const;

  // See bounds.cpp.
  bool is_natural(Term atom) const;
  bool is_natural(const Monomial& monomial) const;
  bool is_evidently_natural(Term number) const;
  bool follows_from_bounds(Term number, int depth) const;
  bool is_at_least_zero(Term number) const;

  boost::container::flat_map<Term, Term, std::less<>> solved_;
  TermList positive_;  // Variables.
  TermList open_;
  std::vector<Product> products_;
  bool contradictory_ = false;

  // What the next round of `settle` has to absorb, and the unknowns that have news for it.
  TermList pending_;
  std::uint64_t touched_ = 0;

  mutable TermMap normal_;
  // Cases are replayed, and each assumes first what the one before did.
  mutable std::pair<Term, Ptr> last_extension_;
};

}  // namespace reknit::engine::prove
