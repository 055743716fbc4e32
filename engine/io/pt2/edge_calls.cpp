#include "engine/io/pt2/edge_calls.h"

#include <algorithm>
#include <numeric>

namespace reknit::engine::pt2 {
namespace {

constexpr auto kFormatTwins = std::to_array<FormatTwins>({
    {"aten._to_copy.default", "dim_order_ops._to_dim_order_copy.default"},
    {"aten.clone.default", "dim_order_ops._clone_dim_order.default"},
    {"aten.empty.memory_format", "dim_order_ops._empty_dim_order.default"},
});

std::optional<MemoryFormat> format_of_order(Json argument) {
  const Json chosen = argument.choice();
  if (chosen.has_key("as_none")) return MemoryFormat::Preserve;
  // PyTorch saves the order of a scalar as an empty list of tensors.
  const bool is_empty = chosen.is_array() && chosen.items().count() == 0;
  if (!chosen.has_key("as_ints") && !is_empty) return std::nullopt;
  DimOrder order;
  for (const Json dim : chosen.items()) order.push_back(dim.integer());
  for (const MemoryFormat format : {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast}) {
    if (order == order_of_format(format, order.size())) return format;
  }
  return std::nullopt;
}

}  // namespace

const FormatTwins* twins_where(std::string_view FormatTwins::* side, std::string_view name) {
  const auto* twins = std::ranges::find(kFormatTwins, name, side);
  return twins == kFormatTwins.end() ? nullptr : twins;
}

std::string_view wrapped_name(std::string_view target) {
  for (const std::string_view prefix : kEdgePrefixes) {
    if (target.starts_with(prefix)) return target.substr(prefix.size());
  }
  return {};
}

std::optional<DimOrder> order_of_format(MemoryFormat format, std::size_t rank) {
  if (format == MemoryFormat::ChannelsLast && rank == 4) return DimOrder{0, 2, 3, 1};
  if (format != MemoryFormat::Contiguous) return std::nullopt;
  DimOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::optional<Unwrapped> unwrap(Json call) {
  const std::string_view name = wrapped_name(call["target"].text());
  const FormatTwins* twins = twins_where(&FormatTwins::by_order, name);
  Unwrapped plain = {find_op(twins != nullptr ? twins->by_format : name)};
  if (plain.op == nullptr || plain.op->is(Trait::ScalarOp)) return std::nullopt;
  for (const Json input : call["inputs"].items()) {
    std::string_view parameter = input["name"].text();
    const std::size_t position = plain.parameters.size();
    if (parameter.empty() && position < plain.op->parameters.size())
      parameter = plain.op->parameters[position].name;
    if (twins != nullptr && parameter == "dim_order") {
      plain.format = format_of_order(input["arg"]);
      if (!plain.format) return std::nullopt;
      parameter = "memory_format";
    }
    if (!plain.op->position_of(parameter)) {
      // A clone stays on its device, so it has nothing to wait for.
      if (twins == nullptr || parameter != "non_blocking") return std::nullopt;
      parameter = {};
    }
    plain.parameters.push_back(parameter);
  }
  return plain;
}

}  // namespace reknit::engine::pt2
