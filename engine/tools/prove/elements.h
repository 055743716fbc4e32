#pragma once

#include <string>

#include "dsl/ir/builtins.h"
#include "engine/tools/prove/case.h"

namespace reknit::engine::prove {

/// Arithmetic in one dtype, as a domain models it.
class Elements {
 public:
  Elements(Case& owner, Domain domain, Term dtype);
  /// That of the elements that are being read.
  Elements(Case& owner, Term dtype) : Elements(owner, owner.domain(), dtype) {}
  /// That of Python's floats.
  static Elements of_floats(Case& owner);

  /// The value of an uninterpreted function.
  Term unknown(const std::string& name, TermList arguments) const;
  /// A number, or an element of another dtype, as one of this. Over the reals no fraction is lost.
  Term convert(const Scalar& scalar) const;
  /// The same, except that an integer loses the fraction and a bool the size over the reals too.
  Term cast(const Scalar& scalar) const;
  /// For `+`, `-`, `*` and `/`.
  Term calculate(dsl::Builtin op, Term a, Term b) const;
  Term negate(Term a) const;
  /// For `<`, `<=` and `==`, none of which holds of NaN.
  Term compare(dsl::Builtin op, Term a, Term b) const;

  /// Whether sums and products may be rearranged.
  bool is_ring() const { return sort_ == Sort::Int || sort_ == Sort::Real; }
  /// Of a ring: the polynomial that an element comes from, and the reverse.
  Term lift(Term element) const;
  Term lower(Term number) const;

 private:
  bool is_float() const { return is_ieee(sort_); }
  Term from_integer(Term integer) const;
  Term from_real(Term real, Term source) const;
  Term in_range(Term real) const;
  Term from_float(Term real) const;

  Case& case_;
  Terms& terms_;
  Term dtype_;
  Sort sort_ = Sort::Element;
  std::int64_t bits_ = 0;  // Of an integer, as in a Wrap; 0 for a bool.
};

}  // namespace reknit::engine::prove
