#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/eval/eval_error.h"
#include "engine/eval/primitives.h"
#include "engine/ops/op.h"

namespace reknit::engine::eval {

/// A value while a region runs.
using Held = std::variant<Datum, Array>;

/// What a kernel reads its arguments from and gives its results to. Parameters go by name, so that
/// overloads can share a kernel: one that the op lacks reads as None.
class Call {
 public:
  struct Parts {
    Machine& machine;
    const Op& op;
    Function function;
    Arguments arguments;  // A tensor's id is its position in `tensors`. Other values are literals.
    std::span<const Array> tensors;
    std::span<const Type* const> types;  // Of the results; empty if they depend on the data.
    std::vector<Held>& results;
  };

  explicit Call(const Parts& parts) : parts_(parts) {}

  Machine& machine() const { return parts_.machine; }
  const Op& op() const { return parts_.op; }
  /// What the kernel's entry in the table names.
  Function function() const { return parts_.function; }
  Arguments arguments() const { return parts_.arguments; }

  Datum operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].is_none(); }
  /// A tensor or a number.
  Array array(const Datum& argument) const;
  Array array(std::string_view name) const { return array((*this)[name]); }
  /// The first argument.
  Array self() const { return array(arguments().front()); }
  /// A number as `dtype`, which it must not overflow.
  Array scalar(std::string_view name, DType dtype) const;
  /// The same as `torch.scalar_tensor` makes it, which lets a half overflow.
  Array scalar_tensor(std::string_view name, DType dtype) const;
  std::int64_t integer(std::string_view name, std::int64_t absent = 0) const;
  double real(std::string_view name, double absent = 0) const;
  bool flag(std::string_view name, bool absent = false) const {
    return has(name) ? real(name) != 0 : absent;
  }
  std::string_view text(std::string_view name) const;
  /// A list, or a lone integer.
  Extents integers(std::string_view name) const;
  /// Exactly `count`, of which one may stand for all.
  Extents integers(std::string_view name, int count, std::int64_t absent) const;

  // Results are given in order. These describe the next one.

  bool wants_more() const { return parts_.results.size() < parts_.types.size(); }
  const Type& type() const;
  DType dtype() const { return type().dtype; }
  Extents sizes() const { return extents_of(type().sizes); }

  /// Allocates the next result, for the kernel to fill.
  Array output();
  /// Converts the dtype and the layout as needed, and adds or drops dimensions of size 1.
  void give(Array array);
  void give(const Datum& scalar) { parts_.results.emplace_back(scalar); }
  /// For a result whose shape may depend on the data.
  void give_sized(Array array);
  /// The next result is a view of this storage.
  void give_view(const Array& base);

 private:
  Parts parts_;
};

/// `torch.result_type`
DType common_dtype(std::initializer_list<const Array*> operands);

inline bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }

/// Refuses unless the array is floating-point.
Array widened_real(const Array& array);

/// A 0-d tensor has dimension 0 as far as reductions and indexing go.
inline Array at_least_1d(const Array& array) {
  return array.followed_by(array.rank() == 0 ? 1 : 0);
}

}  // namespace reknit::engine::eval
