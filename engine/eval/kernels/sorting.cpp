#include "engine/eval/kernels/kernels.h"

// Sorting as a bitonic network, whose rounds are gathers and maps that any back end has.

namespace reknit::engine::eval {
namespace {

using enum Function;

constexpr const char* kUndefinedOrder = "the order of its result is not defined";

/// NaN is the greatest.
Array is_below(const Array& a, const Array& b) { return map(Or, a < b, is_nan(a) < is_nan(b)); }

/// The positions that sort the last dimension, with equal elements in their own order.
Array sorted_order(Array keys, bool descends) {
  const std::int64_t size = keys.size(-1);
  const Array places = Array::count(*keys.machine, {size});
  Array order = copy_of(places.expanded(keys.sizes), DType::Int64);
  // Every exchange puts the earlier element lower, so a partner beyond the end can be skipped.
  const auto exchange = [&](std::int64_t differing_bits) {
    const Array mirrored = map(Xor, places, differing_bits);
    const Array partners = where(mirrored < size, mirrored, places);
    const Array other_keys = take(keys, -1, partners);
    const Array other_order = take(order, -1, partners);
    const Array lead = is_below(other_keys, keys) - is_below(keys, other_keys);
    const Array other_is_earlier = where(lead, descends ? lead < 0 : lead > 0, other_order < order);
    const Array swaps = equals(other_is_earlier, partners > places);
    keys = where(swaps, other_keys, keys);
    order = where(swaps, other_order, order);
  };
  for (std::int64_t sorted = 1; sorted < size; sorted *= 2) {
    exchange((2 * sorted) - 1);
    for (std::int64_t distance = sorted / 2; distance > 0; distance /= 2) exchange(distance);
  }
  return order;
}

/// The operand with the dimension to sort last.
struct Rows {
  explicit Rows(const Call& call)
      : dim(at_least_1d(call.self()).axis(call.integer("dim"))),
        keys(at_least_1d(call.self()).moved(dim, -1)) {}

  /// Among the first `count` and the one after them. Only a stable sort orders equal elements.
  void refuse_ties(const Array& order, std::int64_t count) const {
    if (order.numel() == 0) return;
    const Array ranked = take_along(keys, -1, order);
    const std::int64_t pairs = std::min(count, order.size(-1) - 1);
    const Array a = ranked.narrowed(-1, 0, pairs);
    const Array b = ranked.narrowed(-1, 1, pairs);
    support_only(!any(equals(is_below(a, b), is_below(b, a))), kUndefinedOrder);
  }

  void give_values(Call& call, const Array& order) const {
    call.give(take_along(keys, -1, order).moved(-1, dim));
  }
  void give_order(Call& call, const Array& order) const { call.give(order.moved(-1, dim)); }

  int dim;
  Array keys;
};

/// `sort` and `argsort`
void sort_rows(Call& call) {
  const Rows rows(call);
  const Array order = sorted_order(rows.keys, call.flag("descending"));
  if (!call.flag("stable")) rows.refuse_ties(order, order.size(-1));
  if (call.op().returns_many()) rows.give_values(call, order);
  rows.give_order(call, order);
}

void top_k(Call& call) {
  const Rows rows(call);
  const std::int64_t count = call.integer("k");
  const Array order = sorted_order(rows.keys, call.flag("largest"));
  const Array top = order.narrowed(-1, 0, count);
  support_only(call.flag("sorted") && (count == 1 || call.self().rank() > 0), kUndefinedOrder);
  rows.refuse_ties(order, count);
  rows.give_values(call, top);
  rows.give_order(call, top);
}

constexpr std::array kSorting = std::to_array<Kernel>({
    {"sort sort.stable argsort argsort.stable", sort_rows},
    {"topk", top_k},
});

}  // namespace

std::span<const Kernel> sorting_kernels() { return kSorting; }

}  // namespace reknit::engine::eval
