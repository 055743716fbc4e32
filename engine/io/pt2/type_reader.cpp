#include "engine/io/pt2/type_reader.h"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "engine/support/json_writer.h"
#include "engine/support/words.h"
#include "engine/types/strides.h"
#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

constexpr std::size_t kHighestRank = 64;  // PyTorch's kernels take no more.

using Hints = std::unordered_map<std::string_view, std::int64_t>;

void note_hint(Json size, Hints& hints) {
  constexpr std::string_view kPrefix = "Symbol('";
  const std::optional<Json> expression = size.find("as_expr");
  const std::optional<Json> hint = expression ? expression->find("hint") : std::nullopt;
  if (!expression || !hint) return;
  std::string_view text = (*expression)["expr_str"].text();
  if (text.starts_with(kPrefix)) {
    text.remove_prefix(kPrefix.size());
  } else if (!is_identifier(text)) {
    return;
  }
  hints.emplace(text.substr(0, text.find('\'')), hint->choice().integer());
}

/// The example value of each symbol that is a whole size somewhere.
Hints find_hints(Json graph) {
  Hints hints;
  FlatSet<std::uint32_t> seen;
  for (const Json meta : graph["tensor_values"].members()) {
    if (!seen.insert(meta.fingerprint()).second) continue;
    for (const Json size : meta["sizes"].items()) note_hint(size, hints);
  }
  for (const Json value : graph["sym_int_values"].members()) note_hint(value, hints);
  return hints;
}

/// A bound too far out to be a size is none.
std::optional<std::int64_t> read_bound(Json range, std::string_view key) {
  const std::optional<Json> bound = range.find(key);
  if (!bound || bound->number() <= static_cast<double>(Size::kMin) ||
      bound->number() >= -static_cast<double>(Size::kMin)) {
    return std::nullopt;
  }
  return bound->integer();
}

}  // namespace

void TypeReader::declare_symbols(Json range_constraints, Json main_graph) {
  if (range_constraints.members().count() == 0) return;
  const Hints hints = find_hints(main_graph);
  for (const Json range : range_constraints.members()) {
    const std::string_view name = range.key();
    if (!archive_->ranges.emplace(name, range.raw()).second) range.fail("it is listed twice");
    // An expression's range follows from its symbols', and a float's bounds are not integers.
    if (!is_identifier(name) || name.starts_with('z')) continue;
    Symbol symbol = {.name = std::string(name),
                     .min = read_bound(range, "min_val"),
                     .max = read_bound(range, "max_val"),
                     .from_data = name.starts_with('u')};
    if (symbol.min && symbol.max && *symbol.min > *symbol.max) range.fail("the range is empty");
    if (const auto hint = hints.find(name); hint != hints.end()) symbol.hint = hint->second;
    symbol.lower_unchecked_bound();
    types_->symbols().declare(std::move(symbol));
  }
}

TypeReader::Tensor TypeReader::tensor(Json meta) {
  Tensor& known = tensors_[meta.fingerprint()];
  if (known.type == nullptr) known = parse_tensor(meta);
  return known;
}

TypeReader::Tensor TypeReader::parse_tensor(Json meta) {
  Sizes sizes;
  Sizes strides;
  for (const Json item : meta["sizes"].items()) {
    sizes.push_back(size(item));
    if (sizes.back().is_static() && sizes.back().value() < 0) item.fail("a size is negative");
  }
  for (const Json item : meta["strides"].items()) strides.push_back(size(item));
  if (sizes.size() > kHighestRank) meta.fail(fmt::format("the limit on rank is {}", kHighestRank));
  if (sizes.size() != strides.size()) {
    meta.fail(fmt::format("it has {} sizes but {} strides", sizes.size(), strides.size()));
  }
  const Type type = {.dtype = static_cast<DType>(read_enum(meta["dtype"])),
                     .layout = static_cast<Layout>(read_enum(meta["layout"])),
                     .requires_grad = meta["requires_grad"].boolean(),
                     .device = read_device(meta["device"]),
                     .sizes = {sizes.data(), sizes.size()},
                     .strides = {strides.data(), strides.size()},
                     .offset = size(meta["storage_offset"])};
  try {
    if (type.is_static()) type.bytes();
  } catch (const SizeError& error) {
    meta.fail(error.what());
  }
  return {types_->intern(type), meta.members_except("dtype", "layout", "requires_grad", "device",
                                                    "sizes", "strides", "storage_offset")};
}

const Type* TypeReader::scalar(Type::Kind kind, Json value) {
  const Json chosen = value.choice();
  if (kind == Type::Kind::Bool && chosen.has_key("as_bool")) {
    return types_->scalar(kind, chosen.boolean() ? 1 : 0);
  }
  if (kind == Type::Kind::Float && chosen.has_key("as_float")) {
    const std::string digits = JsonWriter().number(read_float(chosen)).take();
    return types_->scalar(kind,
                          expression(value, fmt::format("Float('{}', precision=53)", digits)));
  }
  return types_->scalar(kind, size(value));
}

const Type* TypeReader::opaque(std::string_view text) {
  return types_->intern({.kind = Type::Kind::Opaque, .text = text});
}

const Type* TypeReader::none() { return types_->intern({.kind = Type::Kind::None}); }

Size TypeReader::size(Json value) {
  const Json chosen = value.choice();
  if (chosen.has_key("as_int")) {
    const std::int64_t number = chosen.integer();
    if (number < Size::kMin) chosen.fail("the integer is too small for a size");
    return number;
  }
  if (!chosen.has_key("as_expr")) value.fail("expected `as_int` or `as_expr`");
  const auto [known, is_new] = expressions_.try_emplace(value.raw());
  if (is_new) known.value() = expression(value, chosen["expr_str"].text());
  return known->second;
}

Size TypeReader::expression(Json value, std::string_view text) {
  try {
    const Size parsed = types_->symbols().parse(text);
    if (!parsed.is_static()) archive_->expressions.emplace(to_srepr(parsed), value.raw());
    return parsed;
  } catch (const Error& error) {
    value.fail(error.what());
  } catch (const SizeError& error) {
    value.fail(error.what());
  }
}

Device read_device(Json device) {
  const Json type = device["type"];
  std::optional<Device> known = Device::of_any_backend(type.text());
  if (!known) type.fail(fmt::format("{} cannot name a device type", type.raw()));
  if (const std::optional<Json> index = device.find("index")) {
    const std::int64_t number = index->integer();
    if (number < 0 || number > std::numeric_limits<std::int16_t>::max()) {
      index->fail("the device index is out of range");
    }
    known->index = static_cast<std::int16_t>(number);
  }
  return *known;
}

double read_float(Json value) {
  if (!value.is_string()) return value.number();
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (value.text() == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (value.text() == "Infinity") return kInfinity;
  return value.text() == "-Infinity" ? -kInfinity : value.number();
}

std::uint8_t read_enum(Json value) {
  const std::int64_t number = value.integer();
  if (number < 1 || !std::in_range<std::uint8_t>(number)) {
    value.fail(fmt::format("{} is out of range", number));
  }
  return static_cast<std::uint8_t>(number);
}

}  // namespace reknit::engine::pt2
