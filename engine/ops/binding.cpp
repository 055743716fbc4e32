#include "engine/ops/binding.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/support/spelling.h"

namespace reknit::engine {
namespace {

std::string unknown_keyword(const Op& op, std::string_view keyword) {
  std::vector<std::string_view> names;
  names.reserve(op.parameters.size());
  for (const Parameter& parameter : op.parameters) names.emplace_back(parameter.name);
  return fmt::format("`{}` has no argument `{}`{}", op.base, keyword, did_you_mean(keyword, names));
}

std::string place_keyword(const Op& op, std::string_view keyword, std::size_t place,
                          std::vector<int>& sources) {
  std::optional<std::size_t> position = op.position_of(keyword);
  if (!position && keyword == "input") position = op.position_of("self");
  if (!position) return unknown_keyword(op, keyword);
  if (sources[*position] != Placement::kOmitted) {
    return fmt::format("`{}` is given `{}` twice", op.base, keyword);
  }
  sources[*position] = static_cast<int>(place);
  return {};
}

bool value_fits(SchemaType::Base base, Type::Kind kind) {
  using enum SchemaType::Base;
  switch (kind) {
    case Type::Kind::Tensor: return base == Tensor;
    case Type::Kind::Int: return base == Tensor || base == Scalar || base == Float || base == Int;
    case Type::Kind::Float: return base == Tensor || base == Scalar || base == Float;
    case Type::Kind::Bool: return base == Tensor || base == Scalar || base == Bool;
    case Type::Kind::None: return false;
    case Type::Kind::Opaque: return true;
  }
  return false;
}

bool item_fits(SchemaType::Base base, const Datum& item) {
  using Base = SchemaType::Base;
  using enum Datum::Kind;
  if (base == Base::Any) return item.kind() <= Symbolic;
  switch (item.kind()) {
    case Value: return value_fits(base, item.type().kind);
    case Int:
    case Symbolic: return value_fits(base, Type::Kind::Int);
    case Float: return value_fits(base, Type::Kind::Float);
    case Bool: return value_fits(base, Type::Kind::Bool);
    case Opaque: return base == Base::Tensor || base == Base::Scalar;  // Complex or unsigned.
    case String:
      return base == Base::String || (base == Base::Device && Device::named(item.text()));
    case DType: return base == Base::DType;
    case Layout: return base == Base::Layout;
    case MemoryFormat: return base == Base::MemoryFormat;
    case Device: return base == Base::Device;
    default: return false;
  }
}

bool stands_for_none(const Datum& datum) {
  return datum.is_none() || (datum.is_value() && datum.type().kind == Type::Kind::None);
}

bool is_mere_number(const Datum& datum) {
  if (datum.is_value()) return datum.type().is_scalar();
  return datum.is_number() || datum.is(Datum::Kind::Symbolic) || datum.is(Datum::Kind::Opaque);
}

}  // namespace

Placement place_arguments(const Op& op, std::size_t positional,
                          std::span<const std::string_view> keywords, bool open_ended) {
  Placement placement{std::vector<int>(op.parameters.size(), Placement::kOmitted), {}};
  auto& [sources, problem] = placement;
  const auto room =
      static_cast<std::size_t>(std::ranges::count(op.parameters, false, &Parameter::keyword_only));
  if (positional > room) {
    problem = fmt::format("`{}` takes at most {}, not {}", op.base,
                          counted(room, "positional argument"), positional);
    return placement;
  }
  for (std::size_t i = 0, place = 0; place < positional; ++i) {
    if (!op.parameters[i].keyword_only) sources[i] = static_cast<int>(place++);
  }
  for (std::size_t i = 0; i < keywords.size() && problem.empty(); ++i) {
    problem = place_keyword(op, keywords[i], positional + i, sources);
  }
  for (std::size_t i = 0; i < sources.size() && problem.empty() && !open_ended; ++i) {
    if (sources[i] == Placement::kOmitted && !op.parameters[i].default_value) {
      problem = fmt::format("`{}` needs the argument `{}`", op.base, op.parameters[i].name);
    }
  }
  return placement;
}

bool fits(const SchemaType& type, const Datum& argument) {
  if (type.optional && stands_for_none(argument)) return true;
  if (!type.list) return item_fits(type.base, argument);
  if (!argument.is_list()) {
    return type.fixed_length > 0 && type.base == SchemaType::Base::Int &&
           item_fits(type.base, argument);
  }
  return std::ranges::all_of(argument.items(), [&](const Datum& item) {
    if (type.optional_items && stands_for_none(item)) return true;
    return item_fits(type.base, item) &&
           (type.base != SchemaType::Base::Tensor || !is_mere_number(item));
  });
}

bool fits(const Op& op, Arguments arguments) {
  if (op.parameters.size() != arguments.size()) return false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const SchemaType& type = op.parameters[i].type;
    const bool takes_tensors = type.base == SchemaType::Base::Tensor;
    if (takes_tensors && !type.list && arguments[i].is_tensor()) continue;
    // The dispatcher makes an undefined tensor of it, and the op's fake kernel may take that.
    if (takes_tensors && !type.list && arguments[i].is_none() && op.is(Trait::Registered)) continue;
    if (!fits(type, arguments[i]) ||
        (takes_tensors && !op.is(Trait::TakesNumbers) && is_mere_number(arguments[i])))
      return false;
  }
  return true;
}

std::span<Datum> with_defaults(const Op& op, Arguments leading, Arena& arena) {
  const std::span<Datum> arguments = arena.allocate<Datum>(op.parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] =
        i < leading.size() ? leading[i] : op.parameters[i].default_value.value_or(Datum());
  }
  return arguments;
}

std::optional<std::span<Datum>> bind_arguments(const Op& op, Arguments given,
                                               std::span<const std::string_view> keywords,
                                               Arena& arena) {
  const Placement placement = place_arguments(op, given.size() - keywords.size(), keywords);
  if (!placement.problem.empty()) return std::nullopt;
  const std::span<Datum> arguments = with_defaults(op, {}, arena);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (placement.sources[i] != Placement::kOmitted) arguments[i] = given[placement.sources[i]];
  }
  return fits(op, arguments) ? std::optional(arguments) : std::nullopt;
}

bool put_rest(const Op& op, std::span<Datum> arguments, std::size_t leading, Arguments rest) {
  const auto has_default = [](const Parameter& p) { return p.default_value.has_value(); };
  if (leading + rest.size() > arguments.size() ||
      !std::ranges::all_of(
          std::span(op.parameters).first(arguments.size()).subspan(leading + rest.size()),
          has_default)) {
    return false;
  }
  std::ranges::copy(rest, arguments.subspan(leading).begin());
  return true;
}

}  // namespace reknit::engine
