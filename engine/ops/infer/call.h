#pragma once

#include <cstdint>
#include <vector>

#include "engine/ops/semantics.h"
#include "engine/types/shapes.h"

// What the inference of every family of ops is written with. It reads as straight-line code, since
// a call that turns out Invalid or Unknown, which is rare, is left by an exception.

namespace reknit::engine::inferring {

struct Verdict {
  Inference inference;
  const char* failed_assumption = "";
};

[[noreturn]] void reject();
/// Here and below, `assumption` is a literal that completes "inference assumes that ...".
[[noreturn]] void give_up(const char* assumption);

/// A condition without which PyTorch raises.
inline void require(bool valid) {
  if (!valid) reject();
}
/// A condition without which the inference does not know what PyTorch does.
inline void assume(bool holds, const char* assumption) {
  if (!holds) give_up(assumption);
}
inline bool decided(Truth condition, const char* assumption) {
  assume(condition != Truth::Unknown, assumption);
  return proved(condition);
}
/// `InferenceOptions::presumes_valid`, for the helpers that are given no call.
inline thread_local bool presumes_valid = false;
inline void require(Truth valid) {
  if (valid == Truth::Unknown && presumes_valid) return;
  require(decided(valid, "the call is valid for every value of the dynamic sizes"));
}

template <class T>
T known(std::optional<T> value, const char* assumption) {
  if (!value) give_up(assumption);
  return *std::move(value);
}
inline Size integer_in(const Datum& datum) {
  return known(datum.to_size(), "each size, index or count is an integer");
}

inline std::size_t dim_of(const Datum& dim, std::size_t rank) {
  assume(dim.is(Datum::Kind::Int), "each dimension is named by a literal integer");
  const std::optional<std::size_t> wrapped = wrap_dim(dim, rank);
  if (!wrapped) reject();
  return *wrapped;
}

/// The items of a list, or a lone argument in a list's place.
inline Arguments items_of(const Datum& datum) {
  return datum.is_list() ? datum.items() : Arguments(&datum, 1);
}

/// A bit for each of the listed dimensions, which must differ.
std::uint64_t dim_mask(const Datum& dims, std::size_t rank);
inline bool has_dim(std::uint64_t mask, std::size_t dim) { return ((mask >> dim) & 1U) != 0; }

inline bool is_floating(DType dtype) { return category(dtype) == Category::Floating; }
inline DType as_floating(DType dtype) { return is_floating(dtype) ? dtype : DType::Float32; }

/// What a number counts as in a promotion, and what a factory makes of it.
DType dtype_of_number(const Datum& number);

/// Where a tensor's elements lie.
// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates.
struct Geometry {
  Sizes sizes;
  Sizes strides;
  Size offset;

  Geometry() = default;
  explicit Geometry(const Type& type)
      : sizes(type.sizes.begin(), type.sizes.end()),
        strides(type.strides.begin(), type.strides.end()),
        offset(type.offset) {}
  Geometry(Shape shape, Sizes steps)
      : sizes(shape.begin(), shape.end()), strides(std::move(steps)) {}

  void remove(std::size_t dim) {
    sizes.erase(sizes.nth(dim));
    strides.erase(strides.nth(dim));
  }
  void append(Size size, Size stride) {
    sizes.push_back(size);
    strides.push_back(stride);
  }
};

/// The arguments of one call, and the place for its results.
class Call {
 public:
  static constexpr std::size_t kMaxRank = 64;

  Call(const Op& op, Arguments arguments, Types& types, std::vector<const Type*>& results,
       bool guesses)
      : op_(op), arguments_(arguments), types_(types), results_(results), guesses_(guesses) {}

  const Op& op() const { return op_; }
  Arguments arguments() const { return arguments_; }
  Types& types() const { return types_; }
  const Datum& operator[](std::size_t position) const { return arguments_[position]; }
  Datum operator[](Slot slot) const { return argument_in(slot, op_, arguments_); }
  bool in_place() const { return op_.semantics->in_place; }

  /// A condition without which the inference knows all of the results but their strides.
  void assume_for_strides(bool holds, const char* assumption) const {
    assume(holds || guesses_, assumption);
  }

  /// A tensor of which only the type matters.
  static const Type& type_of(const Datum& datum) {
    assume(datum.is_tensor(), "a tensor is given where the op takes one");
    const Type& type = datum.type();
    assume(type.layout == Layout::Strided && type.strides.size() == type.rank(),
           "the operands are strided tensors");
    assume(type.rank() <= kMaxRank, "a tensor has at most 64 dimensions");
    return type;
  }
  /// A tensor that passes on its device.
  const Type& operand(const Datum& datum) {
    const Type& type = type_of(datum);
    if (!device_) device_ = type.device;
    require(device_ == type.device);
    return type;
  }
  const Type& tensor(std::size_t position) { return operand(arguments_[position]); }
  /// An operand whose dtype is ordinary.
  const Type& numeric(std::size_t position) {
    const Type& type = tensor(position);
    assume(is_ordinary(type.dtype), "no operand has a complex, float8 or other unusual dtype");
    return type;
  }
  const Type* optional_tensor(std::size_t position) {
    return arguments_[position].is_none() ? nullptr : &tensor(position);
  }

  Size size(std::size_t position) const { return integer_in(arguments_[position]); }
  Sizes sizes(std::size_t position) const;
  /// A list with one item for each of `count` dimensions, which one item may fill.
  Sizes sizes(std::size_t position, std::size_t count) const;
  std::int64_t integer(std::size_t position) const;
  static bool flag(const Datum& datum);
  DType dtype_or(DType fallback) const;
  MemoryFormat format_or(MemoryFormat fallback) const;

  /// Takes the device from the arguments, if they name one, and checks that the layout is strided.
  void place_as_asked(Device fallback);

  /// Each of these adds a result. In an in-place op it is checked against the first operand, which
  /// is returned instead, and a `_copy` op makes it contiguous.
  void view(const Type& source, const Geometry& geometry);
  void fresh(DType dtype, Shape sizes, Shape strides, Size offset = 0);
  void fresh(DType dtype, const Geometry& geometry);
  void contiguous(DType dtype, Shape sizes);
  void contiguous(DType dtype, const Sizes& sizes) { contiguous(dtype, shape_of(sizes)); }
  /// With the sizes, the strides and the offset of `model`.
  void like(const Type& model, DType dtype);
  /// For an in-place op that writes one value everywhere, and so tolerates overlap.
  void overwritten();
  void scalar(Type::Kind kind, Size value) { results_.push_back(types_.scalar(kind, value)); }

  /// As `reject`, for a verdict that is too common to be worth an exception.
  void refuse() { verdict_ = Inference::Invalid; }
  Inference verdict() const { return verdict_; }

 private:
  void written(DType dtype, Shape sizes);

  const Op& op_;
  Arguments arguments_;
  Types& types_;
  std::vector<const Type*>& results_;
  bool guesses_;
  std::optional<Device> device_;
  Inference verdict_ = Inference::Known;
};

}  // namespace reknit::engine::inferring
