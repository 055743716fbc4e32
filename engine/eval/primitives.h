#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "engine/eval/array.h"

// The operations that kernels are written in. Each becomes a few tasks, the same for every back
// end. Operands broadcast, and shapes that do not fit are refused.

namespace reknit::engine::eval {

/// What PyTorch computes a dtype in: float32 for the halves. All integers are computed in int64.
DType working_dtype(DType dtype);

/// Sets `out` to a function of up to three operands, computed in `working_dtype(dtype)`.
void map_into(const Array& out, Function function, DType dtype, const Array& a, const Array& b = {},
              const Array& c = {});
/// Converts, or keeps every bit if the dtypes are the same.
void copy_into(const Array& out, const Array& source);
/// Keeps every bit of the operands that have the dtype of `out`.
void select_into(const Array& out, const Array& condition, const Array& yes, const Array& no);

/// Contiguous, in a new buffer.
Array copy_of(const Array& source, DType dtype);
Array filled(Machine& machine, DType dtype, const Extents& sizes, const Array& value);
// These return a view where they can.
Array cast(const Array& source, DType dtype);
Array widened(const Array& source);
Array reshaped(const Array& source, const Extents& sizes);
Array flattened(const Array& source);
/// The value of the only element.
Datum item(const Array& source);

// Formulas. A result has the widest working dtype among its operands, or is bool. As in PyTorch, a
// real number does not widen a real array. One operand must be more than a number.

Array map(Function function, const Array& a, const Array& b = {}, const Array& c = {});
Array where(const Array& condition, const Array& yes, const Array& no);

inline Array operator+(const Array& a, const Array& b) { return map(Function::Add, a, b); }
inline Array operator-(const Array& a, const Array& b) { return map(Function::Subtract, a, b); }
inline Array operator*(const Array& a, const Array& b) { return map(Function::Multiply, a, b); }
/// For reals only.
inline Array operator/(const Array& a, const Array& b) { return map(Function::Divide, a, b); }
inline Array operator<(const Array& a, const Array& b) { return map(Function::Less, a, b); }
inline Array operator>(const Array& a, const Array& b) { return b < a; }
inline Array equals(const Array& a, const Array& b) { return map(Function::Equal, a, b); }
inline Array differs(const Array& a, const Array& b) { return map(Function::NotEqual, a, b); }
inline Array is_nan(const Array& a) { return differs(a, a); }
inline Array clamped(const Array& a, const Array& low, const Array& high) {
  return map(Function::Min, map(Function::Max, a, low), high);
}

/// A set of dimensions, one bit for each.
using DimSet = std::uint64_t;

/// From `first` up to the rank of `array`.
DimSet dims_from(const Array& array, int first);
DimSet only_dim(const Array& array, std::int64_t dim);
/// The number of elements that reducing `dims` combines into one.
std::int64_t reduced_count(const Array& array, DimSet dims);

/// By Add, Multiply, Min or Max. The dimensions stay, with size 1. Reals accumulate in float64, and
/// the result has the working dtype.
Array reduce(Function function, const Array& source, DimSet dims);
/// The running totals of the same.
Array scan(Function function, const Array& source, int dim);
bool any(const Array& condition);

/// The elements that lie `offsets` beyond those of `base`, which the caller has checked.
Array gather(const Array& base, const Array& offsets);
/// Combines each value with the element that lies `offsets` beyond the one of `base`, by Copy or by
/// a function that reduces. Values that meet are taken in row-major order. They may meet only
/// along dimensions in which `base` does not move.
void scatter_into(const Array& base, const Array& offsets, const Array& values, Function function);

/// Of matrices, whose leading dimensions broadcast, in the working dtype.
Array matmul(const Array& a, const Array& b);

/// Gives a borrowed buffer bytes of its own.
void make_writable(const Array& array);

}  // namespace reknit::engine::eval
