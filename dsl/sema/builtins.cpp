#include "dsl/sema/builtins.h"

#include <algorithm>
#include <array>

namespace reknit::dsl {
namespace {

constexpr auto kFunction = BuiltinName::Form::Function;
constexpr auto kAttribute = BuiltinName::Form::Attribute;

constexpr StaticType kTensor{StaticType::kTensor};
constexpr StaticType kInt{StaticType::kInt};
constexpr StaticType kBool{StaticType::kBool};
constexpr StaticType kNumber{StaticType::kNumber};
constexpr StaticType kList{StaticType::kList};
constexpr StaticType kInts = StaticType::list_of(StaticType::kInt);
constexpr StaticType kNumbers = StaticType::list_of(StaticType::kNumber);
constexpr StaticType kLists = StaticType::list_of(StaticType::kList);
constexpr StaticType kNumberOrNumbers{StaticType::kNumber | StaticType::kList, StaticType::kNumber};
constexpr StaticType kIntOrInts{StaticType::kInt | StaticType::kList, StaticType::kInt};

constexpr auto kBuiltinNames = std::to_array<BuiltinName>({
    {"abs", Builtin::Abs, kFunction, 1, 1, kNumber, kNumber},
    {"accumulate", Builtin::Accumulate, kFunction, 1, 1, kNumbers, kNumbers},
    {"all", Builtin::All, kFunction, 1, 1, kList, kBool},
    {"any", Builtin::Any, kFunction, 1, 1, kList, kBool},
    {"enumerate", Builtin::Enumerate, kFunction, 1, 1, kList, kLists},
    {"index", Builtin::Index, kFunction, 2, 2, kList, kInt},
    {"len", Builtin::Len, kFunction, 1, 1, kList, kInt},
    {"max", Builtin::Max, kFunction, 1, 8, kNumberOrNumbers, kNumber},
    {"min", Builtin::Min, kFunction, 1, 8, kNumberOrNumbers, kNumber},
    {"pairwise", Builtin::Pairwise, kFunction, 1, 1, kList, kLists},
    {"prod", Builtin::Prod, kFunction, 1, 1, kNumbers, kNumber},
    {"proved", Builtin::Proved, kFunction, 1, 1, kBool, kBool},
    {"range", Builtin::Range, kFunction, 1, 3, kInt, kInts},
    {"reversed", Builtin::Reversed, kFunction, 1, 1, kList, kList},
    {"seam", Builtin::Seam, kFunction, 2, 2, kInts, kInt},
    {"sorted", Builtin::Sorted, kFunction, 1, 1, kInts, kInts},
    {"sum", Builtin::Sum, kFunction, 1, 1, kNumbers, kNumber},
    {"zip", Builtin::Zip, kFunction, 1, 8, kList, kLists},

    {"dim", Builtin::Ndim, kFunction, 1, 1, kTensor, kInt},
    {"is_complex", Builtin::IsComplex, kFunction, 1, 1, kTensor, kBool},
    {"is_contiguous", Builtin::IsContiguous, kFunction, 1, 1, kTensor, kBool},
    {"is_floating_point", Builtin::IsFloatingPoint, kFunction, 1, 1, kTensor, kBool},
    {"is_tensor", Builtin::IsTensor, kFunction, 1, 1, {}, kBool},
    {"numel", Builtin::Numel, kFunction, 1, 1, kTensor, kInt},
    {"size", Builtin::Shape, kFunction, 1, 2, kTensor, kIntOrInts},
    {"stride", Builtin::Stride, kFunction, 1, 2, kTensor, kIntOrInts},

    {"device", Builtin::Device, kAttribute, 1, 1, kTensor, {StaticType::kDevice}},
    {"dtype", Builtin::DType, kAttribute, 1, 1, kTensor, {StaticType::kDType}},
    {"is_constant", Builtin::IsConstant, kAttribute, 1, 1, {}, kBool},
    {"is_stored", Builtin::IsStored, kAttribute, 1, 1, {}, kBool},
    {"ndim", Builtin::Ndim, kAttribute, 1, 1, kTensor, kInt},
    {"shape", Builtin::Shape, kAttribute, 1, 1, kTensor, kInts},
    {"type", Builtin::DeviceType, kAttribute, 1, 1, {StaticType::kDevice}, {StaticType::kString}},
    {"users",
     Builtin::Users,
     kAttribute,
     1,
     1,
     {StaticType::kValue},
     StaticType::list_of(StaticType::kNode)},
});

}  // namespace

std::span<const BuiltinName> builtin_names() { return kBuiltinNames; }

const BuiltinName* find_builtin(std::string_view name, BuiltinName::Form form) {
  const auto* found = std::ranges::find_if(kBuiltinNames, [&](const BuiltinName& builtin) {
    return builtin.name == name && builtin.form == form;
  });
  return found == kBuiltinNames.end() ? nullptr : found;
}

}  // namespace reknit::dsl
