#include "engine/types/type.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/support/arena.h"
#include "engine/support/flat_hash.h"
#include "engine/support/hash.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

/// The small fields in one word.
std::uint64_t type_header(const Type& type) {
  return static_cast<std::uint64_t>(type.kind) | static_cast<std::uint64_t>(type.dtype) << 8U |
         static_cast<std::uint64_t>(type.layout) << 16U |
         static_cast<std::uint64_t>(type.requires_grad) << 24U |
         std::uint64_t{type.device.kind} << 32U |
         std::uint64_t{static_cast<std::uint16_t>(type.device.index)} << 40U |
         static_cast<std::uint64_t>(type.stride_certainty) << 56U |
         static_cast<std::uint64_t>(type.dtype_is_sure) << 60U;
}

std::uint64_t type_hash(const Type& type) {
  std::uint64_t hash =
      mix(mix(mix(type.shape_key, type_header(type)), type.offset.hash()), type.scalar.hash());
  for (const Size size : type.sizes) hash = mix(hash, size.hash());
  for (const Size stride : type.strides) hash = mix(hash, stride.hash());
  return type.text.empty() ? hash : mix(hash, std::hash<std::string_view>()(type.text));
}

bool identical_types(const Type& a, const Type& b) {
  return type_header(a) == type_header(b) && a.offset == b.offset && a.scalar == b.scalar &&
         std::ranges::equal(a.sizes, b.sizes) && std::ranges::equal(a.strides, b.strides) &&
         a.text == b.text && a.shape_key == b.shape_key;
}

}  // namespace

Size Type::numel() const {
  if (std::ranges::count(sizes, Size(0)) != 0) return 0;
  Size product = 1;
  for (const Size size : sizes) product *= size;
  return product;
}

bool Type::is_static() const {
  return rank_is_sure() && offset.is_static() && scalar.is_static() &&
         std::ranges::all_of(sizes, &Size::is_static) &&
         std::ranges::all_of(strides, &Size::is_static);
}

bool interchangeable(const Type& a, const Type& b) {
  if (&a == &b) return true;
  if (a.kind != b.kind) return false;
  if (a.is_scalar()) return proved(equal(a.scalar, b.scalar));
  if (!a.is_tensor()) return a.text == b.text;
  return a.dtype == b.dtype && a.device == b.device && a.layout == b.layout &&
         a.dtype_is_sure == b.dtype_is_sure && a.shape_key == b.shape_key &&
         std::ranges::equal(a.sizes, b.sizes, [](Size x, Size y) { return proved(equal(x, y)); });
}

std::string describe(const Type& type) {
  switch (type.kind) {
    case Type::Kind::Int: return fmt::format("int({})", to_string(type.scalar));
    case Type::Kind::Float: return fmt::format("float({})", to_string(type.scalar));
    case Type::Kind::Bool: return fmt::format("bool({})", to_string(type.scalar));
    case Type::Kind::None: return "None";
    case Type::Kind::Opaque: return "opaque";
    case Type::Kind::Tensor: break;
  }
  std::string shape;
  for (const Size size : type.sizes) shape += (shape.empty() ? "" : ", ") + to_string(size);
  return fmt::format("{}[{}]{}{}{}", name_of(type.dtype), shape,
                     type.device.is_cpu() ? "" : " on " + name_of(type.device),
                     type.rank_is_sure() ? "" : " of unknown rank",
                     type.dtype_is_sure ? "" : " of unknown dtype");
}

struct Types::Table {
  struct Hash {
    std::size_t operator()(const Type* type) const { return type_hash(*type); }
  };
  struct Equal {
    bool operator()(const Type* a, const Type* b) const { return identical_types(*a, *b); }
  };

  FlatSet<const Type*, Hash, Equal> types;
  Arena arena;
};

Types::Types() : table_(std::make_unique<Table>()) {}
Types::~Types() = default;

const Type* Types::intern(const Type& type) {
  if (const auto known = table_->types.find(&type); known != table_->types.end()) return *known;

  Type& copy = table_->arena.copy(std::span(&type, 1)).front();
  copy.sizes = table_->arena.copy(type.sizes);
  copy.strides = table_->arena.copy(type.strides);
  copy.text = table_->arena.copy(type.text);
  return *table_->types.insert(&copy).first;
}

const Type* Types::contiguous(DType dtype, std::span<const Size> sizes, Device device) {
  const Sizes strides = contiguous_strides(sizes);
  return intern({.dtype = dtype,
                 .device = device,
                 .sizes = sizes,
                 .strides = {strides.data(), strides.size()}});
}

const Type* Types::scalar(Type::Kind kind, Size value) {
  return intern({.kind = kind, .scalar = value});
}

}  // namespace reknit::engine
