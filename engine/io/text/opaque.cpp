#include "engine/io/text/opaque.h"

#include <algorithm>
#include <limits>

#include "engine/io/text/names.h"
#include "engine/ops/op_table.h"
#include "engine/support/utf8.h"
#include "engine/support/words.h"
#include "engine/types/unsigned_scalar.h"

namespace reknit::engine::text {
namespace {

constexpr std::string_view kHigherOrderPrefix = "torch.ops.higher_order.";

SchemaType schema_type(const Type& type) {
  using enum SchemaType::Base;
  switch (type.kind) {
    case Type::Kind::Tensor: return {.base = Tensor};
    case Type::Kind::Int: return {.base = Int, .symbolic = true};
    case Type::Kind::Float: return {.base = Float, .symbolic = true};
    case Type::Kind::Bool: return {.base = Bool, .symbolic = true};
    default: return {};
  }
}

SchemaType leaf_type(const Datum& leaf) {
  using enum SchemaType::Base;
  switch (leaf.kind()) {
    case Datum::Kind::Value: return schema_type(leaf.type());
    case Datum::Kind::Bool: return {.base = Bool};
    case Datum::Kind::Int: return {.base = Int};
    case Datum::Kind::Float: return {.base = Float};
    case Datum::Kind::String: return {.base = String};
    case Datum::Kind::DType: return {.base = DType};
    case Datum::Kind::Layout: return {.base = Layout};
    case Datum::Kind::MemoryFormat: return {.base = MemoryFormat};
    case Datum::Kind::Device: return {.base = Device};
    default: return {};
  }
}

/// A list has the type of its first item that is not None, as in an archive.
SchemaType argument_type(const Datum& argument) {
  if (!argument.is_list()) return leaf_type(argument);
  SchemaType type{.base = SchemaType::Base::Tensor, .list = true};
  bool is_first = true;
  for_each_leaf(argument.items(), [&](const Datum& leaf) {
    type.optional_items |= leaf.is_none();
    type.symbolic |= leaf_type(leaf).symbolic;
    if (!leaf.is_none() && std::exchange(is_first, false)) type.base = leaf_type(leaf).base;
    if (is_unsigned_scalar(leaf)) type.base = SchemaType::Base::Any;
  });
  return type.base == SchemaType::Base::Any ? SchemaType() : type;
}

std::vector<Parameter> opaque_parameters(const Expr& call, const Spelled& spelled) {
  if (spelled.data.size() > std::numeric_limits<std::uint16_t>::max()) {
    throw Mistake(call.span, "a call takes at most 65535 arguments");
  }
  std::vector<Parameter> parameters;
  parameters.reserve(spelled.data.size());
  for (const Datum& argument : spelled.data)
    parameters.push_back({.type = argument_type(argument)});
  for (std::size_t i = 0; i < spelled.keywords.size(); ++i) {
    parameters[spelled.positional() + i].name = spelled.keywords[i];
    parameters[spelled.positional() + i].keyword_only = true;
  }
  for (const auto& [position, type] : spelled.empty_lists) parameters[position].type = type;

  const std::span<const Expr> names =
      call[0].is(Expr::Kind::Call) ? arguments_of(call[0]).subspan(1) : std::span<const Expr>();
  if (names.size() > spelled.positional()) {
    throw Mistake(names[spelled.positional()].span, "no positional argument is left for this name");
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    parameters[i].name = read_string(names[i]);
    parameters[i].keyword_only = parameters[i].name.ends_with('=');
    if (parameters[i].keyword_only) parameters[i].name.pop_back();
  }
  return parameters;
}

/// Each list but the last says how long it is.
std::vector<SchemaType> opaque_returns(const Expr& annotation,
                                       std::span<const Type* const> results) {
  if (annotation.is(Expr::Kind::Omitted)) return {};
  std::vector<SchemaType> returns;
  std::optional<std::size_t> open_list;
  const std::span<const Expr> groups = items_of(annotation, Expr::Kind::Tuple);
  for (const Expr& group : groups) {
    const bool is_list = group.is(Expr::Kind::List);
    const std::size_t count = is_list ? group.children.size() : 1;
    returns.push_back(count == 0 ? SchemaType{.base = SchemaType::Base::Tensor}
                                 : schema_type(*results.front()));
    returns.back().list = is_list;
    results = results.subspan(count);
    if (!is_list) continue;
    if (const auto before = std::exchange(open_list, returns.size() - 1)) {
      const std::size_t length = groups[*before].children.size();
      if (length > std::numeric_limits<std::uint8_t>::max()) {
        throw Mistake(groups[*before].span,
                      "a list of results that another follows has at most 255");
      }
      returns[*before].fixed_length = static_cast<std::uint8_t>(length);
    }
  }
  return returns;
}

std::string opaque_callee(const Op& op, std::span<const Parameter> positional) {
  const bool unnamed = std::ranges::all_of(positional, [](const Parameter& parameter) {
    return parameter.name.empty() && !parameter.keyword_only;
  });
  if (unnamed && is_identifier(op.base) && op.target == std::string(kHigherOrderPrefix) + op.base) {
    return "higher_order." + op.base;
  }
  CommaList list;
  list.add(quote(op.target));
  for (const Parameter& parameter : positional.first(unnamed ? 0 : positional.size())) {
    list.add(quote(parameter.name + (parameter.keyword_only ? "=" : "")));
  }
  return "unknown_op" + list.in_parentheses();
}

}  // namespace

bool is_opaque_callee(const Expr& callee) {
  if (calls(callee, "unknown_op")) return true;
  return callee.is(Expr::Kind::Attribute) && callee[0].is(Expr::Kind::Name) &&
         callee[0].text == "higher_order";
}

const Op& read_opaque_op(const Expr& call, const Spelled& spelled, const Expr& annotation,
                         std::span<const Type* const> results) {
  const Expr& callee = call[0];
  std::string target = std::string(kHigherOrderPrefix) + callee.text;
  if (callee.is(Expr::Kind::Call)) {
    target = arguments_of(callee).empty() ? "" : read_string(callee[1]);
    if (target.empty())
      throw Mistake(callee.span, "`unknown_op` needs the op's target, as an archive spells it");
  }
  return opaque_op(target, opaque_parameters(call, spelled), opaque_returns(annotation, results));
}

std::optional<SchemaType> read_empty_list(const Expr& expr) {
  if (!expr.is(Expr::Kind::Subscript) || !expr[0].is(Expr::Kind::Name) ||
      !expr[1].is(Expr::Kind::Tuple) || !expr[1].children.empty()) {
    return std::nullopt;
  }
  const auto* name = std::ranges::find(kSchemaBases, expr[0].text);
  if (name == kSchemaBases.end()) return std::nullopt;
  return SchemaType{.base = static_cast<SchemaType::Base>(name - kSchemaBases.begin()),
                    .list = true};
}

std::string print_opaque_call(const Op& op, std::span<const std::string> arguments) {
  std::size_t positional = arguments.size();
  while (positional > 0 && op.parameters[positional - 1].keyword_only &&
         is_identifier(op.parameters[positional - 1].name))
    --positional;
  CommaList list;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    std::string argument = arguments[i];
    if (argument == "[]" && parameter.type.base != SchemaType::Base::Tensor)
      argument.insert(0, schema_base_name(parameter.type.base));
    list.add(i < positional ? argument : parameter.name + '=' + argument);
  }
  return opaque_callee(op, std::span(op.parameters).first(positional)) + list.in_parentheses();
}

std::string print_opaque_results(const Op& op, std::span<const std::string> types) {
  CommaList groups;
  auto lists_left = std::ranges::count_if(op.returns, &SchemaType::list);
  for (std::size_t i = 0; i < op.returns.size(); ++i) {
    const SchemaType& returned = op.returns[i];
    std::size_t count = 1;
    if (returned.list)
      count = --lists_left > 0 ? returned.fixed_length : types.size() - (op.returns.size() - 1 - i);
    CommaList group;
    for (const std::string& type : types.first(count)) group.add(type);
    groups.add(returned.list ? group.in_brackets() : group.bare());
    types = types.subspan(count);
  }
  return op.returns.size() == 1 ? groups.bare() : groups.in_parentheses();
}

}  // namespace reknit::engine::text
