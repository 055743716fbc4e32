#include "engine/tools/prove/elements.h"

#include <algorithm>
#include <bit>
#include <limits>

#include <fmt/format.h>

#include "engine/tools/prove/dtypes.h"

namespace reknit::engine::prove {
namespace {

using dsl::Builtin;

Sort exact_sort(DType dtype) {
  switch (dtype) {
    case DType::Float16: return Sort::Half;
    case DType::BFloat16: return Sort::BFloat;
    case DType::Float32: return Sort::Float;
    case DType::Float64: return Sort::Double;
    default: return category(dtype) == Category::Complex ? Sort::Element : Sort::Int;
  }
}

Term rounded_to(Sort sort, Term value) {
  if (value->sort == sort) return value;
  constexpr auto kFormats = std::to_array<std::string_view>({"5 11", "8 8", "8 24", "11 53"});
  const auto format = static_cast<std::size_t>(sort) - static_cast<std::size_t>(Sort::Half);
  return value.table().theory(fmt::format("(_ to_fp {}) RNE", kFormats.at(format)), sort, {value});
}

bool is_one(Term real) {
  while (real.is(Kind::Theory) && real->name.starts_with("(_ to_fp")) real = real[0];
  return real.is(Kind::Literal) && real->number == std::bit_cast<std::int64_t>(1.0);
}

std::string_view float_function(Builtin op) {
  switch (op) {
    case Builtin::Add: return "fp.add RNE";
    case Builtin::Subtract: return "fp.sub RNE";
    case Builtin::Multiply: return "fp.mul RNE";
    case Builtin::Divide: return "fp.div RNE";
    case Builtin::Less: return "fp.lt";
    case Builtin::AtMost: return "fp.leq";
    case Builtin::Equal: return "fp.eq";
    default: throw Unmodelled("floats are only added, subtracted, multiplied and divided");
  }
}

}  // namespace

Elements::Elements(Case& owner, Domain domain, Term dtype)
    : case_(owner), terms_(owner.terms()), dtype_(owner.facts()->normal(dtype)) {
  if (domain == Domain::Reals) sort_ = Sort::Real;
  if (domain != Domain::Exact) return;
  const DType known = case_.enumerate_dtype(dtype);
  sort_ = exact_sort(known);
  if (category(known) == Category::Integer)
    bits_ = std::int64_t{known == DType::UInt8 ? 8 : -8} * element_size(known);
}

Elements Elements::of_floats(Case& owner) {
  return {owner, owner.context().over_reals ? Domain::Reals : Domain::Exact,
          code_of(DType::Float64, owner.terms())};
}

Term Elements::lift(Term element) const {
  return element.is(Kind::Wrap) && element->number == bits_ ? element[0] : element;
}

Term Elements::lower(Term number) const {
  if (sort_ == Sort::Real) return number;
  if (bits_ != 0) return wrapped(number, bits_);
  const bool is_flag =
      number.is(Kind::Ite) && number[1].constant() == 0 && number[2].constant() == 1;
  return is_flag ? number : ite(same(number, 0), terms_.integer(0), terms_.integer(1));
}

Term Elements::unknown(const std::string& name, TermList arguments) const {
  const Term value = terms_.function(name, sort_, std::move(arguments));
  return sort_ == Sort::Int ? lower(value) : value;
}

Term Elements::from_integer(Term integer) const {
  if (is_ring()) return lower(integer);
  // z3 is slow to make a float of an integer, even of a constant.
  constexpr Integer kExact = Integer{1} << std::numeric_limits<double>::digits;
  if (const std::optional<Integer> n = integer.constant(); n && -kExact <= *n && *n <= kExact)
    return from_float(case_.term_of(Datum::real(static_cast<double>(*n)), Scalar::Kind::Float));
  const Sort wide = std::max(sort_, Sort::Float);
  return rounded_to(sort_,
                    terms_.theory(wide == Sort::Float ? "float_of" : "double_of", wide, {integer}));
}

/// PyTorch makes a half from a `float32`.
Term Elements::from_float(Term real) const {
  if (real->sort == sort_) return real;
  if (is_float()) return rounded_to(sort_, rounded_to(std::max(sort_, Sort::Float), real));
  const Term wide = rounded_to(Sort::Double, real);
  if (sort_ == Sort::Real) return terms_.theory("fp.to_real", Sort::Real, {wide});
  if (bits_ != 0) return lower(terms_.theory("integer_of", Sort::Int, {wide}));
  return ite(terms_.theory("fp.isZero", Sort::Bool, {real}), terms_.integer(0), terms_.integer(1));
}

/// Over the reals, an integer element is any number that wraps to it, so that sums and products
/// stay polynomials. How it wraps matters only once it is compared, or changes its dtype.
Term Elements::in_range(Term real) const {
  const auto is_it = [&](const Case::Read& read) {
    return read.element->name == real->name &&
           case_.facts()->imply(same(promotion(std::array{read.input->dtype, dtype_}), dtype_));
  };
  if (real.constant() == 0 || real.constant() == 1 ||
      (real.is(Kind::Function) && std::ranges::any_of(case_.reads(), is_it)) ||
      case_.presume(reaches(dtype_, Category::Floating)) ||
      (real.constant() && case_.branch(same(dtype_, code_of(DType::Int64, terms_)))))
    return real;
  return unknown("wrap", {dtype_, real});
}

/// `source` is its dtype, if it is an element.
Term Elements::from_real(Term real, Term source) const {
  if (!source || case_.facts()->imply(same(source, dtype_))) return real;
  const Term wrapped = Elements(case_, source).in_range(real);
  // An integer dtype that is no wider drops the same bits, and more.
  const bool narrows = wrapped != real && case_.branch(at_most(dtype_, source)) &&
                       case_.branch(reaches(dtype_, Category::Integer));
  if (!narrows) return wrapped;
  Term total = terms_.integer(0);
  for (const Monomial& monomial : real.monomials()) {
    Term product = terms_.integer(monomial.coefficient);
    for (const Term factor : monomial.factors) {
      const bool is_idle = factor.is(Kind::Function) && factor->name == "wrap" &&
                           case_.facts()->imply(same(factor[0], dtype_));
      product = product * (is_idle ? factor[1] : factor);
    }
    total = total + product;
  }
  return total;
}

Term Elements::convert(const Scalar& scalar) const {
  const Facts& facts = *case_.facts();
  Term value = bare(facts.normal(scalar.term));
  if (scalar.is(Scalar::Kind::String) || scalar.is(Scalar::Kind::DType)) throw NoValue();
  if (scalar.is(Scalar::Kind::Bool)) value = ite(value, terms_.integer(1), terms_.integer(0));
  if (sort_ == Sort::Real && value->is_number()) return from_real(value, scalar.dtype);
  if (sort_ != Sort::Element && value->is_number()) return from_integer(value);
  if (sort_ != Sort::Element && value->sort != Sort::Element) return from_float(value);
  if (!scalar.is(Scalar::Kind::Element)) return unknown("number", {dtype_, value});

  const Term source = facts.normal(scalar.dtype);
  const Term converted = unknown("convert", {source, dtype_, value});
  return value->sort == sort_ ? ite(facts.normal(same(source, dtype_)), value, converted)
                              : converted;
}

Term Elements::cast(const Scalar& scalar) const {
  const Term value = convert(scalar);
  if (sort_ != Sort::Real || scalar.is(Scalar::Kind::Bool) || value.constant() == 0) return value;
  if (scalar.dtype && case_.facts()->imply(same(scalar.dtype, dtype_))) return value;
  if (case_.branch(reaches(dtype_, Category::Floating))) return value;
  if (!case_.branch(reaches(dtype_, Category::Integer)))
    return ite(same(value, 0), terms_.integer(0), terms_.integer(1));
  const bool is_whole = scalar.dtype ? !case_.branch(reaches(scalar.dtype, Category::Floating))
                                     : scalar.is(Scalar::Kind::Int);
  return is_whole ? value : unknown("trunc", {value});
}

Term Elements::calculate(Builtin op, Term a, Term b) const {
  const std::string function(float_function(op));
  // These are exact in IEEE 754, and z3 takes long to see it.
  if (is_float() && (op == Builtin::Multiply || op == Builtin::Divide) && is_one(b)) return a;
  if (is_float() && op == Builtin::Multiply && is_one(a)) return b;
  if (is_float()) return terms_.theory(function, sort_, {a, b});
  if (!is_ring() || (op == Builtin::Divide && sort_ == Sort::Int))
    return unknown(function, {dtype_, a, b});
  if (op == Builtin::Add) return lower(lift(a) + lift(b));
  if (op == Builtin::Subtract) return lower(lift(a) - lift(b));
  if (op == Builtin::Multiply) return lower(lift(a) * lift(b));
  if (b.constant() == 1) return a;
  return a * terms_.theory("/ 1.0", Sort::Real, {b});
}

Term Elements::negate(Term a) const {
  if (is_ring()) return lower(-lift(a));
  return is_float() ? terms_.theory("fp.neg", sort_, {a}) : unknown("fp.neg", {dtype_, a});
}

Term Elements::compare(Builtin op, Term a, Term b) const {
  const std::string function(float_function(op));
  if (is_float()) return terms_.theory(function, Sort::Bool, {a, b});
  if (!is_ring()) return terms_.function(function, Sort::Bool, {dtype_, a, b});
  if (sort_ == Sort::Real) {
    a = in_range(a);
    b = in_range(b);
  }
  if (op == Builtin::Equal) return same(a, b);
  return op == Builtin::Less ? less(a, b) : at_most(a, b);
}

}  // namespace reknit::engine::prove
