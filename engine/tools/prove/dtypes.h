#pragma once

#include <array>
#include <span>

#include "engine/tools/prove/term.h"
#include "engine/types/dtype.h"

// A dtype in a proof is an integer, its position among those that proofs cover.

namespace reknit::engine::prove {

/// In order of their categories.
inline constexpr std::array kDTypes = {DType::Bool,    DType::UInt8,     DType::Int8,
                                       DType::Int16,   DType::Int32,     DType::Int64,
                                       DType::Float16, DType::BFloat16,  DType::Float32,
                                       DType::Float64, DType::Complex64, DType::Complex128};

/// Throws Unmodelled for any other dtype.
Term code_of(DType dtype, Terms& terms);
std::optional<DType> dtype_of(Term code);

/// `torch.promote_types` of them all.
Term promotion(std::span<const Term> dtypes);
/// The result type of operands of a `higher` standing and those of a `lower`, as in ResultType.
Term outranking(Term higher, Term lower);
/// Whether a dtype is of this category or a higher one.
Term reaches(Term dtype, Category least);
bool is_about_dtypes(Term condition);

}  // namespace reknit::engine::prove
