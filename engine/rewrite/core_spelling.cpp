// The part of the builder that spells composite views in core ATen.

#include <algorithm>
#include <numeric>

#include "engine/ops/effects.h"
#include "engine/rewrite/builder.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

Dims dims_of(const Datum& argument) {
  Dims dims;
  for_each_leaf({&argument, 1},
                [&](const Datum& dim) { dims.push_back(static_cast<int>(dim.as_int())); });
  return dims;
}

/// The permutation that puts each of `sources` at its destination, and keeps the rest in order.
Dims moved_order(std::size_t rank, const Dims& sources, const Dims& destinations) {
  Dims order(rank, -1);
  if (rank == 0) return order;
  for (std::size_t i = 0; i < sources.size(); ++i)
    order[static_cast<std::size_t>(destinations[i])] = sources[i];
  int next = 0;
  for (int& dim : order) {
    while (std::ranges::count(sources, next) != 0) ++next;
    if (dim < 0) dim = next++;
  }
  return order;
}

std::optional<Dims> permutation_of(const Op& op, Arguments arguments) {
  const std::size_t rank = arguments[0].type().rank();
  if (op.base == "movedim" || op.base == "moveaxis") {
    return moved_order(rank, dims_of(arguments[1]), dims_of(arguments[2]));
  }
  if (op.base == "t") return moved_order(rank, {0}, {static_cast<int>(rank) - 1});
  if (op.base != "transpose" && op.base != "swapaxes" && op.base != "swapdims") return std::nullopt;
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  const auto dim = [&](std::size_t i) { return static_cast<std::size_t>(arguments[i].as_int()); };
  if (rank > 0) std::swap(order[dim(1)], order[dim(2)]);
  return order;
}

bool only_reshapes(const Op& op) {
  constexpr std::array<std::string_view, 7> kReshapes = {
      "reshape", "reshape_as", "view_as", "flatten", "unflatten", "squeeze", "_unsafe_view"};
  return std::ranges::count(kReshapes, op.base) != 0;
}

}  // namespace

Datum Builder::spell_in_core(const Op& op, Arguments arguments, const Type& result) {
  const Datum& operand = arguments[0];
  if (!operand.is_tensor()) return Datum::unbound();
  if (const std::optional<Dims> order = permutation_of(op, arguments)) {
    return permute(operand, {order->data(), order->size()});
  }
  if (op.base == "contiguous") return call("aten.clone.default", {operand, arguments[1]});
  if (!only_reshapes(op)) return Datum::unbound();
  const Datum source =
      (dialect_.copying_views ? recorded_aliasing : aliasing)(op, arguments) == Aliasing::View
          ? operand
          : call("aten.clone.default", {operand, Datum::of(MemoryFormat::Contiguous)});
  return call("aten.view.default", {source, Datum::of(result.sizes, scratch_)});
}

}  // namespace reknit::engine
