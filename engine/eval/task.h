#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "engine/eval/function.h"

// The work that a back end is given. Every op is lowered to these loops and to matrix products.

namespace reknit::engine::eval {

/// With operands `out`, `a`, `b` and `c`, and the task's function `f`.
enum class Primitive : std::uint8_t {
  Map,      // out = f(a, b, c)
  Gather,   // out = the element that lies b beyond a
  Scatter,  // x = f(a, x), where x lies b beyond out
  Reduce,   // total = f(total, a, b) at each step, then out = total
  Scan,     // out = total = f(total, a, b) at each step
};

/// The type that a task computes in. Operands are converted as they are read and written.
enum class Domain : std::uint8_t { Int64, Float, Double };

template <class Visit>
REKNIT_SHARED void with_domain(Domain domain, const Visit& visit) {
  switch (domain) {
    case Domain::Int64: return visit(std::int64_t{});
    case Domain::Float: return visit(float{});
    case Domain::Double: return visit(double{});
  }
}

/// After neighbours are merged, and not counting those of size 1.
constexpr int kMaxAxes = 12;
constexpr int kMaxOperands = 4;

/// For each operand, a place or a distance in elements.
using Places = std::array<std::int64_t, kMaxOperands>;

struct Axis {
  std::int64_t size = 1;
  Places strides{};
};

struct Operand {
  /// Without data, an element is its own place. That makes constants and index ranges free.
  std::byte* data = nullptr;
  DType dtype = DType::Int64;

  template <class T>
  REKNIT_SHARED T load(std::int64_t place) const {
    if (data == nullptr) return decode<T>(dtype, place);
    return with_storage(dtype, [&](auto stored) {
      return convert<T>(reinterpret_cast<const decltype(stored)*>(data)[place]);
    });
  }

  template <class T>
  REKNIT_SHARED void store(std::int64_t place, T value) const {
    with_storage(dtype, [&](auto stored) {
      reinterpret_cast<decltype(stored)*>(data)[place] = convert<decltype(stored)>(value);
    });
  }
};

/// A loop nest. The leading axes span *lanes*, which write apart and may run in any order. Each
/// lane takes the *steps* of the other axes in order, so no result depends on a schedule.
struct Task {
  Primitive primitive = Primitive::Map;
  Function function = Function::Copy;
  Domain domain = Domain::Int64;
  int arity = 0;      // Operands in use, `out` included. The others read as 0.
  int lane_axes = 0;  // At least 1. The last is the one along which `out` is densest.
  int rank = 0;
  std::array<Axis, kMaxAxes> axes;
  std::array<Operand, kMaxOperands> operands;
  Places origin{};
  double initial = 0;  // Of `total`. For integers an infinity is the extreme one.

  REKNIT_SHARED std::int64_t lanes() const { return count(0, lane_axes); }
  REKNIT_SHARED std::int64_t steps() const { return count(lane_axes, rank); }

  REKNIT_SHARED std::int64_t count(int first_axis, int end_axis) const {
    std::int64_t product = 1;
    for (int axis = first_axis; axis < end_axis; ++axis) product *= axes[axis].size;
    return product;
  }

  /// Moves to the `index`th point of some axes, in row-major order.
  REKNIT_SHARED Places advance(Places places, int first_axis, int end_axis,
                               std::int64_t index) const {
    for (int axis = end_axis - 1; axis >= first_axis; --axis) {
      const std::int64_t outer = axis == first_axis ? 0 : index / axes[axis].size;
      places = along(places, axes[axis], index - (outer * axes[axis].size));
      index = outer;
    }
    return places;
  }

  REKNIT_SHARED static Places along(Places places, const Axis& axis, std::int64_t distance) {
    for (int i = 0; i < kMaxOperands; ++i) places[i] += distance * axis.strides[i];
    return places;
  }

  template <class T>
  REKNIT_SHARED T initial_total() const {
    if constexpr (std::is_integral_v<T>) {
      if (initial > 1) return std::numeric_limits<T>::max();
    }
    return convert<T>(initial);
  }

  /// One step of a Scatter.
  template <class T>
  REKNIT_SHARED void scatter(const Places& at) const {
    const std::int64_t target = at[0] + operands[2].load<std::int64_t>(at[2]);
    const T old = function == Function::Copy ? T{} : operands[0].load<T>(target);
    operands[0].store(target, compute_simple(function, operands[1].load<T>(at[1]), old, T{}));
  }
};

/// `out[i] = a[i] @ b[i]` over contiguous matrices of float32 or float64. No size is 0.
struct Product {
  DType dtype = DType::Float32;
  std::int64_t batch = 0;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  std::byte* out = nullptr;
};

}  // namespace reknit::engine::eval
