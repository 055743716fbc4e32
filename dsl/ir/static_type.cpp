#include "dsl/ir/static_type.h"

#include <array>
#include <string_view>

namespace reknit::dsl {
namespace {

using engine::Datum;
using engine::SchemaType;

unsigned kinds_of(SchemaType::Base base) {
  using enum SchemaType::Base;
  switch (base) {
    case Tensor: return StaticType::kTensor;
    case Int: return StaticType::kInt;
    case Float: return StaticType::kFloat | StaticType::kInt;
    case Bool: return StaticType::kBool;
    case Scalar: return StaticType::kNumber;
    case String: return StaticType::kString;
    case DType: return StaticType::kDType;
    case Layout: return StaticType::kLayout;
    case MemoryFormat: return StaticType::kFormat;
    case Device: return StaticType::kDevice | StaticType::kString;
    case Any: break;
  }
  return StaticType::kAny;
}

StaticType of_schema_type(const SchemaType& type) {
  const unsigned kinds = kinds_of(type.base);
  StaticType result{kinds};
  if (type.list)
    result = StaticType::list_of(kinds | (type.optional_items ? StaticType::kNone : 0U));
  if (type.fixed_length != 0) result.kinds |= kinds;
  if (type.optional) result.kinds |= StaticType::kNone;
  return result;
}

struct Noun {
  unsigned kinds;
  std::string_view one;
  std::string_view many;
};

constexpr std::array<Noun, 14> kNouns = {{
    {StaticType::kTensor, "a tensor", "tensors"},
    {StaticType::kNumber, "a number", "numbers"},
    {StaticType::kInt, "an integer", "integers"},
    {StaticType::kFloat, "a float", "floats"},
    {StaticType::kBool, "a bool", "bools"},
    {StaticType::kDevice, "a device", "devices"},
    {StaticType::kString, "a string", "strings"},
    {StaticType::kDType, "a dtype", "dtypes"},
    {StaticType::kLayout, "a layout", "layouts"},
    {StaticType::kFormat, "a memory format", "memory formats"},
    {StaticType::kList, "a list", "lists"},
    {StaticType::kNode, "a node", "nodes"},
    {StaticType::kOp, "an op", "ops"},
    {StaticType::kNone, "None", "None"},
}};

bool is_anything(unsigned kinds) { return (kinds & StaticType::kAny) == StaticType::kAny; }

unsigned common_kinds(unsigned a, unsigned b) {
  return is_anything(a & b) ? a | b : a & b & StaticType::kAny;
}

std::string enumerate_nouns(StaticType type, bool many) {
  std::string text;
  for (const Noun& noun : kNouns) {
    if ((type.kinds & noun.kinds) != noun.kinds) continue;
    type.kinds &= ~noun.kinds;
    text += text.empty() ? "" : " or ";
    text += many ? noun.many : noun.one;
    if (noun.kinds == StaticType::kList && !is_anything(type.item_kinds)) {
      text += " of " + enumerate_nouns(type.item(), true);
    }
  }
  return text;
}

}  // namespace

StaticType either(StaticType a, StaticType b) {
  const unsigned items = (a.may_be(StaticType::kList) ? a.item_kinds : 0) |
                         (b.may_be(StaticType::kList) ? b.item_kinds : 0);
  return {a.kinds | b.kinds, items == 0 ? StaticType::kAny : items};
}

StaticType both(StaticType a, StaticType b) {
  const unsigned kinds = common_kinds(a.kinds, b.kinds);
  const unsigned items = common_kinds(a.item_kinds, b.item_kinds);
  if (items == 0) return {kinds & ~unsigned{StaticType::kList}};
  return {kinds, items};
}

StaticType static_type_of(const Datum& constant) {
  using enum Datum::Kind;
  switch (constant.kind()) {
    case None: return {StaticType::kNone};
    case Bool: return {StaticType::kBool};
    case Int: return {StaticType::kInt};
    case Float: return {StaticType::kFloat};
    case String: return {StaticType::kString};
    case DType: return {StaticType::kDType};
    case Layout: return {StaticType::kLayout};
    case MemoryFormat: return {StaticType::kFormat};
    case Device: return {StaticType::kDevice};
    case List: break;
    default: return {};
  }
  unsigned items = 0;
  for (const Datum& item : constant.items()) items |= static_type_of(item).kinds;
  return StaticType::list_of(items == 0 ? StaticType::kAny : items);
}

StaticType type_of_argument(const engine::Op& op, std::size_t position) {
  StaticType type = of_schema_type(op.parameters[position].type);
  // Exports pass numbers for tensors, though hardly ever first.
  if (type.may_be(StaticType::kTensor) && (position > 0 || op.is(engine::Trait::Commutative)))
    type.kinds |= StaticType::kNumber;
  if (type.may_be(StaticType::kTensor) && position > 0 && op.is(engine::Trait::Registered))
    type.kinds |= StaticType::kNone;
  return type;
}

StaticType type_of_result(const engine::Op& op) {
  if (op.returns.empty()) return {StaticType::kNode};
  if (op.returns.size() == 1) return of_schema_type(op.returns.front());
  unsigned items = 0;
  for (const SchemaType& type : op.returns) items |= of_schema_type(type).kinds;
  return StaticType::list_of(items);
}

std::string describe(StaticType type) {
  return is_anything(type.kinds) ? "anything" : enumerate_nouns(type, false);
}

}  // namespace reknit::dsl
