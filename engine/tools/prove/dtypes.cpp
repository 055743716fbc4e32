#include "engine/tools/prove/dtypes.h"

#include <algorithm>

namespace reknit::engine::prove {

Term code_of(DType dtype, Terms& terms) {
  const auto* found = std::ranges::find(kDTypes, dtype);
  if (found == kDTypes.end()) throw Unmodelled("proofs do not cover `" + name_of(dtype) + "`");
  return terms.integer(found - kDTypes.begin());
}

std::optional<DType> dtype_of(Term code) {
  const std::optional<Integer> position = code.constant();
  if (!position || *position < 0 || *position >= std::ssize(kDTypes)) return std::nullopt;
  return kDTypes.at(static_cast<std::size_t>(*position));
}

/// These dtypes form a lattice, so neither order nor repetition matters.
Term promotion(std::span<const Term> dtypes) {
  Terms& terms = dtypes.front().table();
  DType known = DType::Bool;
  TermList open;
  for (const Term& given : dtypes) {
    const bool is_nested = given.is(Kind::Promotion);
    for (const Term part : is_nested ? std::span(given->operands) : std::span(&given, 1)) {
      if (const std::optional<DType> dtype = dtype_of(part)) {
        known = promote(known, *dtype).value_or(known);
      } else {
        open.push_back(part);
      }
    }
  }
  if (known != DType::Bool || open.empty()) open.push_back(code_of(known, terms));
  std::ranges::sort(open, std::less());
  open.erase(std::ranges::unique(open).begin(), open.end());
  if (open.size() == 1) return open.front();
  return terms.intern({Kind::Promotion, Sort::Int, 0, {}, std::move(open)});
}

Term outranking(Term higher, Term lower) {
  Terms& terms = higher.table();
  Term is_outranked = terms.truth(false);
  for (const Category each : {Category::Integer, Category::Floating, Category::Complex})
    is_outranked = is_outranked | (reaches(lower, each) & ~reaches(higher, each));
  const Term with_parts = promotion(std::array{higher, code_of(DType::Complex64, terms)});
  const Term is_of_parts = reaches(lower, Category::Complex) & reaches(higher, Category::Floating);
  return ite(is_outranked, ite(is_of_parts, with_parts, lower), higher);
}

Term reaches(Term dtype, Category least) {
  Terms& terms = dtype.table();
  if (dtype.is(Kind::Ite)) return ite(dtype[0], reaches(dtype[1], least), reaches(dtype[2], least));
  if (!dtype.is(Kind::Promotion))
    return at_most(code_of(*std::ranges::find(kDTypes, least, category), terms), dtype);
  Term any = terms.truth(false);
  for (const Term part : dtype->operands) any = any | reaches(part, least);
  return any;
}

bool is_about_dtypes(Term condition) { return condition->has(TermNode::kDType); }

}  // namespace reknit::engine::prove
