#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "dsl/ir/static_type.h"

namespace reknit::dsl {

enum class Builtin : std::uint8_t {
  // Operators.
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Modulo,
  Power,
  ShiftLeft,
  ShiftRight,
  BitAnd,
  BitOr,
  Negate,
  Not,
  Equal,
  Less,
  AtMost,
  Contains,
  Item,
  Slice,
  Unpack,  // A list, if its length lies between two bounds.
  OpOf,    // A node's op, or an op itself.

  // What concerns the host's objects.
  IsObject,
  GetAttribute,
  CallHost,

  // These take more than values, and are compiled in ways of their own.
  Evaluate,
  Matches,
  Reduce,

  // Only proofs evaluate these, but for the type that `tabulate` gives.
  Assuming,
  At,
  Convert,
  Indices,
  Opaque,
  Promote,
  Tabulate,

  // Functions of one number or dtype.
  Ceil,
  Exp,
  FloatInfo,
  Floor,
  Frexp,
  IntInfo,
  IsStatic,
  Log,
  Log2,
  Round,
  Sqrt,
  ToFloat,
  ToInt,

  // Functions of numbers and lists.
  Abs,
  Accumulate,
  All,
  Any,
  Enumerate,
  Index,
  Len,
  Max,
  Min,
  Pairwise,
  Prod,
  Proved,
  Range,
  ResultDType,
  Reversed,
  Seam,
  Sorted,
  Sum,
  Zip,
  // Attributes of ops.
  Results,
  IsCore,
  IsPointwise,
  IsView,
  OpName,

  // Attributes of values.
  Device,
  DeviceType,
  DimOrder,
  DType,
  IsComplex,
  IsConstant,
  IsContiguous,
  IsFloatingPoint,
  IsInput,
  IsOutput,
  IsStored,
  IsTensor,
  Meta,
  Ndim,
  Numel,
  Shape,
  Stride,
  UserCount,  // `len(value.users)`, counted no further than a limit.
  Users,      // The last.
};
inline constexpr std::size_t kBuiltinCount = static_cast<std::size_t>(Builtin::Users) + 1;

/// A built-in function or attribute. `x.name(...)` is `name(x, ...)`, as it is for ops.
struct BuiltinName {
  enum class Form : std::uint8_t { Function, Attribute };

  std::string_view name;
  Builtin builtin;
  StaticType first;
  StaticType result;
  std::string_view summary;
  Form form = Form::Function;
  std::uint8_t least = 1;  // Arguments, the receiver included.
  std::uint8_t most = 1;
};

inline constexpr auto kBuiltins = [] {
  using enum Builtin;
  using enum BuiltinName::Form;
  using T = StaticType;
  constexpr T kTensor{T::kTensor};
  constexpr T kInt{T::kInt};
  constexpr T kBool{T::kBool};
  constexpr T kNumber{T::kNumber};
  constexpr T kList{T::kList};
  constexpr T kInts = T::list_of(T::kInt);
  constexpr T kNumbers = T::list_of(T::kNumber);
  constexpr T kLists = T::list_of(T::kList);
  constexpr T kOrdered = T::list_of(T::kNumber | T::kList);
  constexpr T kSome{T::kNumber | T::kList, T::kNumber};
  constexpr T kIntOrInts{T::kInt | T::kList, T::kInt};
  constexpr T kFloat{T::kFloat};
  constexpr T kDType{T::kDType};
  constexpr T kText{T::kString};
  constexpr T kTyped{T::kTensor | T::kDType};
  constexpr T kCalled{T::kOp | T::kNode};
  return std::to_array<BuiltinName>({
      {"abs", Abs, kNumber, kNumber, "The magnitude of a number."},
      {"accumulate", Accumulate, kNumbers, kNumbers, "The running totals of a list."},
      {"all", All, kList, kBool, "Whether every item is true."},
      {"any", Any, kList, kBool, "Whether some item is true."},
      {"enumerate", Enumerate, kList, kLists, "Each position with its item."},
      {"index", Index, kList, kInt, "The first position of an item.", Function, 2, 2},
      {"len", Len, kList, kInt, "The number of items."},
      {"max", Max, kSome, kNumber, "The greatest item, or argument.", Function, 1, 8},
      {"min", Min, kSome, kNumber, "The least item, or argument.", Function, 1, 8},
      {"pairwise", Pairwise, kList, kLists, "Each item with the next."},
      {"prod", Prod, kNumbers, kNumber, "The product of a list."},
      {"proved", Proved, kBool, kBool, "A condition, or False where it is unknown."},
      {"range", Range, kInt, kInts, "The integers from a start up to a stop.", Function, 1, 3},
      {"result_type", ResultDType, kList, kDType, "The dtype of arithmetic on these operands."},
      {"reversed", Reversed, kList, kList, "The items from the last to the first."},
      {"seam", Seam, kInts, kInt, "How many sizes add up to an offset.", Function, 2, 2},
      {"sorted", Sorted, kOrdered, kOrdered, "Numbers, or lists of them, in rising order."},
      {"sum", Sum, kNumbers, kNumber, "The total of a list."},
      {"zip", Zip, kList, kLists, "The items of several lists, side by side.", Function, 1, 8},
      {"ceil", Ceil, kNumber, kInt, "The least integer that is not below a number."},
      {"exp", Exp, kNumber, kFloat, "e to the power of a number."},
      {"finfo", FloatInfo, kDType, T::from_host(), "The limits of a floating dtype."},
      {"float", ToFloat, kNumber, kFloat, "A number as a float."},
      {"floor", Floor, kNumber, kInt, "The greatest integer that is not above a number."},
      {"frexp", Frexp, kNumber, kNumbers, "The mantissa and the exponent of a number."},
      {"iinfo", IntInfo, kDType, T::from_host(), "The limits of an integer dtype."},
      {"int", ToInt, kNumber, kInt, "A number without its fraction."},
      {"is_static", IsStatic, {}, kBool, "Whether a size, or each of several, is a plain integer."},
      {"log", Log, kNumber, kFloat, "The logarithm, natural or to a base.", Function, 1, 2},
      {"log2", Log2, kNumber, kFloat, "The logarithm to the base 2."},
      {"round", Round, kNumber, kNumber, "The nearest integer, or decimal.", Function, 1, 2},
      {"sqrt", Sqrt, kNumber, kFloat, "The square root of a number."},

      {"matches", Matches, {}, kBool, "Whether a value fits a pattern.", Function, 2, 2},
      {"reduce", Reduce, {}, {}, "A left fold with an op or a helper.", Function, 2, 3},
      {"value",
       Evaluate,
       {},
       {T::kNumber | T::kList, T::kNumber | T::kList},
       "The number or the nested list that a constant holds."},

      {"assuming", Assuming, kText, {}, "A value that rests on a named axiom.", Function, 2, 2},
      {"at", At, kTensor, kNumber, "The element at an index.", Function, 2, 2},
      {"convert", Convert, kNumber, kNumber, "A number as an element of a dtype.", Function, 2, 2},
      {"indices", Indices, kInts, kLists, "Every index of a shape."},
      {"opaque", Opaque, kText, kNumber, "An unknown function of some operands.", Function, 3, 3},
      {"promote", Promote, kNumber, kNumber, "`convert`, where no fraction is lost.", Function, 2,
       2},
      {"tabulate", Tabulate, kList, kTensor, "A tensor, by its elements.", Function, 2, 2},

      {"dim", Ndim, kTensor, kInt, "The rank."},
      {"dim_order", DimOrder, kTensor, kInts, "The dimensions, by falling recorded stride."},
      {"is_complex", IsComplex, kTyped, kBool, "Whether the dtype is complex."},
      {"is_contiguous", IsContiguous, kTensor, kBool, "Whether the recorded layout is row-major."},
      {"is_floating_point", IsFloatingPoint, kTyped, kBool, "Whether the dtype is a float."},
      {"is_tensor", IsTensor, {}, kBool, "Whether it is a tensor, and not a number."},
      {"numel", Numel, kTensor, kInt, "The number of elements."},
      {"size", Shape, kTensor, kIntOrInts, "The sizes, or one of them.", Function, 1, 2},
      {"stride", Stride, kTensor, kIntOrInts, "The recorded strides, or one.", Function, 1, 2},
      {"device", Device, kTensor, {T::kDevice}, "Where the tensor lies.", Attribute},
      {"dtype", DType, kTensor, {T::kDType}, "The type of the elements.", Attribute},
      {"is_constant", IsConstant, {}, kBool, "Whether it is known before a call.", Attribute},
      {"is_core", IsCore, kCalled, kBool, "Whether an op is in core ATen.", Attribute},
      {"is_input", IsInput, {}, kBool, "Whether the caller passes it.", Attribute},
      {"is_output", IsOutput, {}, kBool, "Whether its graph returns it.", Attribute},
      {"is_pointwise", IsPointwise, kCalled, kBool, "Whether an op goes by element.", Attribute},
      {"is_view", IsView, kCalled, kBool, "Whether an op is a view, or copies one.", Attribute},
      {"name", OpName, kCalled, {T::kString}, "The full name of an op.", Attribute},
      {"is_stored", IsStored, {}, kBool, "Whether it is a weight that can fold.", Attribute},
      {"ndim", Ndim, kTensor, kInt, "The rank.", Attribute},
      {"shape", Shape, kTensor, kInts, "The sizes.", Attribute},
      {"results", Results, {T::kNode}, T::list_of(T::kValue), "What a user gives.", Attribute},
      {"type", DeviceType, {T::kDevice}, {T::kString}, "The kind of a device.", Attribute},
      {"users", Users, {T::kValue}, T::list_of(T::kNode), "The nodes that read it.", Attribute},
  });
}();

/// The attributes of `iinfo(t)`, which `finfo(t)` has too, and then those of the latter alone.
inline constexpr auto kLimitNames =
    std::to_array<std::string_view>({"bits", "min", "max", "eps", "tiny", "smallest_normal"});
inline constexpr std::size_t kIntegerLimits = 3;

inline const BuiltinName* find_builtin(std::string_view name, BuiltinName::Form form) {
  const auto* found = std::ranges::find_if(kBuiltins, [&](const BuiltinName& builtin) {
    return builtin.name == name && builtin.form == form;
  });
  return found == kBuiltins.end() ? nullptr : found;
}

}  // namespace reknit::dsl
