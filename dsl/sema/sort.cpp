#include "dsl/sema/sort.h"

#include <array>
#include <string_view>

namespace reknit::dsl {
namespace {

using engine::Datum;
using engine::SchemaType;

unsigned kinds_of(SchemaType::Base base) {
  using enum SchemaType::Base;
  switch (base) {
    case Tensor: return Sort::kTensor;
    case Int: return Sort::kInt;
    case Float: return Sort::kFloat | Sort::kInt;
    case Bool: return Sort::kBool;
    case Scalar: return Sort::kNumber;
    case String: return Sort::kString;
    case DType: return Sort::kDType;
    case Layout: return Sort::kLayout;
    case MemoryFormat: return Sort::kFormat;
    case Device: return Sort::kDevice | Sort::kString;
    case Any: break;
  }
  return Sort::kAny;
}

Sort sort_of_type(const SchemaType& type) {
  const unsigned kinds = kinds_of(type.base);
  Sort sort{kinds};
  if (type.list) sort = Sort::list_of(kinds | (type.optional_items ? Sort::kNone : 0U));
  if (type.fixed_length != 0) sort.kinds |= kinds;
  if (type.optional) sort.kinds |= Sort::kNone;
  return sort;
}

struct Noun {
  unsigned kinds;
  std::string_view one;
  std::string_view many;
};

constexpr std::array<Noun, 14> kNouns = {{
    {Sort::kTensor, "a tensor", "tensors"},
    {Sort::kNumber, "a number", "numbers"},
    {Sort::kInt, "an integer", "integers"},
    {Sort::kFloat, "a float", "floats"},
    {Sort::kBool, "a bool", "bools"},
    {Sort::kDevice, "a device", "devices"},
    {Sort::kString, "a string", "strings"},
    {Sort::kDType, "a dtype", "dtypes"},
    {Sort::kLayout, "a layout", "layouts"},
    {Sort::kFormat, "a memory format", "memory formats"},
    {Sort::kList, "a list", "lists"},
    {Sort::kNode, "a node", "nodes"},
    {Sort::kOp, "an op", "ops"},
    {Sort::kNone, "None", "None"},
}};

std::string enumerate_nouns(Sort sort, bool many) {
  std::string text;
  for (const Noun& noun : kNouns) {
    if ((sort.kinds & noun.kinds) != noun.kinds) continue;
    sort.kinds &= ~noun.kinds;
    text += text.empty() ? "" : " or ";
    text += many ? noun.many : noun.one;
    if (noun.kinds == Sort::kList && sort.item_kinds != Sort::kAny) {
      text += " of " + enumerate_nouns(sort.item(), true);
    }
  }
  return text;
}

}  // namespace

Sort either(Sort a, Sort b) {
  const unsigned items =
      (a.may_be(Sort::kList) ? a.item_kinds : 0) | (b.may_be(Sort::kList) ? b.item_kinds : 0);
  return {a.kinds | b.kinds, items == 0 ? Sort::kAny : items};
}

Sort both(Sort a, Sort b) {
  const unsigned items = a.item_kinds & b.item_kinds;
  if (items == 0) return {a.kinds & b.kinds & ~unsigned{Sort::kList}};
  return {a.kinds & b.kinds, items};
}

Sort sort_of(const Datum& constant) {
  using enum Datum::Kind;
  switch (constant.kind()) {
    case None: return {Sort::kNone};
    case Bool: return {Sort::kBool};
    case Int: return {Sort::kInt};
    case Float: return {Sort::kFloat};
    case String: return {Sort::kString};
    case DType: return {Sort::kDType};
    case Layout: return {Sort::kLayout};
    case MemoryFormat: return {Sort::kFormat};
    case Device: return {Sort::kDevice};
    case List: break;
    default: return {};
  }
  unsigned items = 0;
  for (const Datum& item : constant.items()) items |= sort_of(item).kinds;
  return Sort::list_of(items == 0 ? Sort::kAny : items);
}

Sort sort_of_argument(const engine::Op& op, std::size_t position) {
  Sort sort = sort_of_type(op.parameters[position].type);
  // Exports pass numbers for tensors, though hardly ever first.
  if (sort.may_be(Sort::kTensor) && (position > 0 || op.is(engine::Trait::Commutative)))
    sort.kinds |= Sort::kNumber;
  return sort;
}

Sort sort_of_result(const engine::Op& op) {
  if (op.returns.empty()) return {Sort::kNode};
  if (op.returns.size() == 1) return sort_of_type(op.returns.front());
  unsigned items = 0;
  for (const SchemaType& type : op.returns) items |= sort_of_type(type).kinds;
  return Sort::list_of(items);
}

std::string describe(Sort sort) {
  return sort.kinds == Sort::kAny ? "anything" : enumerate_nouns(sort, false);
}

}  // namespace reknit::dsl
