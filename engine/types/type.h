#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/symbolic/size.h"
#include "engine/symbolic/symbols.h"
#include "engine/types/dtype.h"

namespace reknit::engine {

/// How far the strides in a type can be relied on, from most to least.
enum class Certainty : std::uint8_t {
  Sure,
  Recorded,  // They hold if the program's inputs have the recorded strides.
  Guessed,   // They may not hold even then.
};

/// What is known of a value before the program runs. Types are interned, so equal types are one
/// object.
struct Type {
  enum class Kind : std::uint8_t {
    Tensor,
    Int,
    Float,
    Bool,
    None,    // A result that is `None`.
    Opaque,  // A token, a script object or an input that export specialised.
  };

  Kind kind = Kind::Tensor;
  DType dtype = DType::Float32;
  Layout layout = Layout::Strided;
  bool requires_grad = false;
  Device device;
  Certainty stride_certainty = Certainty::Sure;
  bool dtype_is_sure = true;
  /// Unless it is 0, the rank depends on whether a dynamic size is 1, and `sizes` are those of the
  /// general case. Tensors with one key have one shape.
  std::uint64_t shape_key = 0;
  std::span<const Size> sizes;
  std::span<const Size> strides;  // In elements.
  Size offset;                    // In elements, from the start of the storage.
  Size scalar;                    // The value of an Int, a Float or a Bool.
  std::string_view text;          // What an Opaque value is, in the words of the file it came from.

  bool is_tensor() const { return kind == Kind::Tensor; }
  bool is_scalar() const { return kind == Kind::Int || kind == Kind::Float || kind == Kind::Bool; }
  bool rank_is_sure() const { return shape_key == 0; }
  bool strides_are_sure() const { return stride_certainty == Certainty::Sure; }
  bool is_sure() const { return rank_is_sure() && strides_are_sure() && dtype_is_sure; }
  std::size_t rank() const { return sizes.size(); }
  Size numel() const;
  Size bytes() const { return numel() * element_size(dtype); }
  /// Whether the rank is sure, and no size, stride or offset is symbolic.
  bool is_static() const;
};

/// Whether either can stand for the other, layout aside: the same shape, dtype and device.
bool interchangeable(const Type& a, const Type& b);

/// For messages: `float32[4, s0]`.
std::string describe(const Type& type);

/// Interns the types of one program, and owns the symbols that they mention.
class Types {
 public:
  Types();
  Types(const Types&) = delete;
  Types& operator=(const Types&) = delete;
  ~Types();

  /// Copies what `type` points to.
  const Type* intern(const Type& type);
  const Type* contiguous(DType dtype, std::span<const Size> sizes, Device device = {});
  const Type* scalar(Type::Kind kind, Size value);

  Symbols& symbols() { return symbols_; }
  const Symbols& symbols() const { return symbols_; }

 private:
  struct Table;
  Symbols symbols_;
  std::unique_ptr<Table> table_;
};

}  // namespace reknit::engine
