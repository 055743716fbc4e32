#pragma once

#include <bit>
#include <cassert>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/support/arena.h"
#include "engine/support/id.h"
#include "engine/types/type.h"

namespace reknit::engine {

class Object;
struct Op;

/// Anything that a call can take or a rule can name, in two words. It owns nothing: lists and text
/// live in an arena.
class Datum {
 public:
  enum class Kind : std::uint8_t {
    None,
    Bool,
    Int,
    Float,
    String,
    DType,
    Layout,
    MemoryFormat,
    Device,
    List,
    Value,   // A value of the graph, with its type.
    Block,   // A subgraph.
    Opaque,  // An argument that is only passed through, in the words of its file.
    // The rest occur only while a rule runs, never in a graph.
    Symbolic,  // A size that is not static.
    Unknown,   // A condition that can be neither proved nor refuted.
    Node,
    Operator,
    Object,  // It may be a tag too.
    Unbound,
  };

  constexpr Datum() = default;

  static constexpr Datum none() { return {}; }
  static constexpr Datum unbound() { return {Kind::Unbound, 0, 0}; }
  static constexpr Datum boolean(bool value) { return {Kind::Bool, 0, value ? 1 : 0}; }
  static constexpr Datum integer(std::int64_t value) { return {Kind::Int, 0, value}; }
  static constexpr Datum real(double value) {
    return {Kind::Float, 0, std::bit_cast<std::int64_t>(value)};
  }
  static Datum string(std::string_view text) { return {Kind::String, text.size(), text.data()}; }
  static Datum opaque(std::string_view json) { return {Kind::Opaque, json.size(), json.data()}; }
  static Datum list(std::span<const Datum> items) {
    return {Kind::List, items.size(), items.data()};
  }
  static Datum value(ValueId id, const Type* type) { return {Kind::Value, id.index(), type}; }

  static constexpr Datum of(DType dtype) {
    return {Kind::DType, 0, static_cast<std::int64_t>(dtype)};
  }
  static constexpr Datum of(Layout layout) {
    return {Kind::Layout, 0, static_cast<std::int64_t>(layout)};
  }
  static constexpr Datum of(MemoryFormat format) {
    return {Kind::MemoryFormat, 0, static_cast<std::int64_t>(format)};
  }
  static constexpr Datum of(Device device) { return {Kind::Device, device.kind, device.index}; }
  static constexpr Datum of(BlockId block) { return {Kind::Block, block.index(), 0}; }
  static constexpr Datum of(NodeId node) { return {Kind::Node, node.index(), 0}; }
  static constexpr Datum of(Truth value) {
    return value == Truth::Unknown ? Datum(Kind::Unknown, 0, 0) : boolean(proved(value));
  }
  static Datum of(const Op& op) { return {Kind::Operator, 0, &op}; }
  static Datum of(const Object& object) { return {Kind::Object, 0, &object}; }
  static Datum of(Size size) {
    return size.is_static() ? integer(size.value()) : Datum(Kind::Symbolic, 0, &size.expression());
  }
  static Datum of(std::span<const Size> sizes, Arena& arena);

  /// A copy of a list of integers whose slices `sum` adds up in constant time.
  static Datum summed_list(std::span<const Datum> integers, Arena& arena);

  Kind kind() const { return static_cast<Kind>(head_); }
  bool is(Kind kind) const { return this->kind() == kind; }
  bool is_none() const { return is(Kind::None); }
  bool is_bound() const { return !is(Kind::Unbound); }
  bool is_list() const { return is(Kind::List); }
  bool is_value() const { return is(Kind::Value); }
  bool is_tensor() const { return is_value() && type().is_tensor(); }
  bool is_number() const { return is(Kind::Bool) || is(Kind::Int) || is(Kind::Float); }

  bool as_bool() const { return word(Kind::Bool) != 0; }
  std::int64_t as_int() const { return word(Kind::Int); }
  double as_float() const { return std::bit_cast<double>(word(Kind::Float)); }
  DType as_dtype() const { return static_cast<DType>(word(Kind::DType)); }
  Layout as_layout() const { return static_cast<Layout>(word(Kind::Layout)); }
  MemoryFormat as_format() const { return static_cast<MemoryFormat>(word(Kind::MemoryFormat)); }
  Device as_device() const {
    return {static_cast<std::uint8_t>(extent()), static_cast<std::int16_t>(word(Kind::Device))};
  }
  BlockId as_block() const { return BlockId(extent(Kind::Block)); }
  NodeId as_node() const { return NodeId(extent(Kind::Node)); }
  const Op& as_op() const {
    assert(is(Kind::Operator));
    return *address<Op>();
  }
  const Object& as_object() const {
    assert(is(Kind::Object));
    return *address<Object>();
  }
  /// Any number, converted.
  double to_double() const { return is(Kind::Float) ? as_float() : static_cast<double>(word_); }
  /// An integer, a symbolic size, or a value that is one.
  std::optional<Size> to_size() const {
    if (is(Kind::Int) && word_ >= Size::kMin) return Size(word_);
    if (is(Kind::Symbolic)) return Size(*address<Expression>());
    if (is_value() && type().kind == Type::Kind::Int) return type().scalar;
    return std::nullopt;
  }

  /// Of a String or an Opaque.
  std::string_view text() const {
    assert(is(Kind::String) || is(Kind::Opaque));
    return {address<char>(), extent()};
  }

  ValueId id() const { return ValueId(extent(Kind::Value)); }
  const Type& type() const {
    assert(is_value());
    return *address<Type>();
  }

  std::span<const Datum> items() const { return {address<Datum>(), extent(Kind::List)}; }
  Datum slice(std::size_t begin, std::size_t end) const {
    Datum part = list(items().subspan(begin, end - begin));
    part.head_ |= head_ & (kSummed | kOfOperands);
    return part;
  }
  /// A list of values that lies in a node, so that each item is a Use.
  static Datum operand_list(std::span<const Datum> items) {
    Datum operands = list(items);
    operands.head_ |= kOfOperands;
    return operands;
  }
  bool is_operand_list() const { return (head_ & kOfOperands) != 0; }
  /// The sum of a list, if all its items are sizes.
  std::optional<Size> sum() const;

  /// By kind and bits: `1`, `1.0` and `True` differ, and so do `0.0` and `-0.0`.
  bool operator==(const Datum& other) const {
    if (kind() != other.kind()) return false;
    if (is_value()) return extent() == other.extent();
    if (is(Kind::Int)) return word_ == other.word_;
    return extent() == other.extent() && (word_ == other.word_ || same_contents(other));
  }
  std::uint64_t hash() const;

 private:
  // A list with running totals; an item's extent is the way to its own.
  static constexpr std::uint64_t kSummed = 1U << 8U;
  static constexpr std::uint64_t kOfOperands = 1U << 9U;

  constexpr Datum(Kind kind, std::size_t extent, std::int64_t word)
      : head_(static_cast<std::uint64_t>(kind) | (std::uint64_t{extent} << 32U)), word_(word) {}
  template <class T>
  Datum(Kind kind, std::size_t extent, const T* address)
      : Datum(kind, extent, reinterpret_cast<std::intptr_t>(address)) {}

  std::int64_t word([[maybe_unused]] Kind expected) const {
    assert(is(expected));
    return word_;
  }
  /// A length or an id.
  std::uint32_t extent() const { return head_ >> 32U; }
  std::uint32_t extent([[maybe_unused]] Kind expected) const {
    assert(is(expected));
    return extent();
  }
  template <class T>
  const T* address() const {
    return reinterpret_cast<const T*>(word_);  // NOLINT(performance-no-int-to-ptr)
  }
  bool same_contents(const Datum& other) const;

  // Whole words, so that a datum is made and passed in two registers.
  std::uint64_t head_ = 0;  // The kind, the flags, and the extent in the upper half.
  std::int64_t word_ = 0;   // A number or an address.
};

static_assert(sizeof(Datum) == 16);

using Arguments = std::span<const Datum>;

/// Calls `visit` on every item that is not a list, at any depth, from left to right.
template <class Visit>
void for_each_leaf(Arguments data, const Visit& visit) {
  for (const Datum& datum : data) {
    if (datum.is_list()) {
      for_each_leaf(datum.items(), visit);
    } else {
      visit(datum);
    }
  }
}

/// A copy in which `change` has replaced every item that is not a list, from left to right.
template <class Change>
std::span<Datum> map_leaves(Arguments data, Arena& arena, const Change& change) {
  const std::span<Datum> copy = arena.copy(data);
  for (Datum& item : copy)
    item = item.is_list() ? Datum::list(map_leaves(item.items(), arena, change)) : change(item);
  return copy;
}

/// The types of some values.
std::vector<const Type*> types_of(Arguments values);

}  // namespace reknit::engine
