#include "engine/interpret/functions.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/interpret/arithmetic.h"

namespace reknit::engine {
namespace {

using dsl::Builtin;

constexpr Datum kFailure = Datum::unbound();

std::int64_t length_of(const Datum& list) { return static_cast<std::int64_t>(list.items().size()); }

std::optional<std::int64_t> static_integer(const Datum& datum) {
  const std::optional<Size> size = datum.to_size();
  return size && size->is_static() ? std::optional(size->value()) : std::nullopt;
}

template <class Make>
Datum generate(std::size_t count, Workspace& workspace, const Make& make) {
  const std::span<Datum> items = workspace.allocate(count);
  for (std::size_t i = 0; i < count; ++i) {
    items[i] = make(i);
    if (!items[i].is_bound()) return kFailure;
  }
  return Datum::list(items);
}

/// How many steps of `step` fit from `start` up to `stop`.
std::size_t step_count(std::int64_t start, std::int64_t stop, std::int64_t step) {
  const Size count = -floor_divide(Size(start) - stop, step);
  return static_cast<std::size_t>(std::max<std::int64_t>(count.value(), 0));
}

Datum item_at(const Datum& list, const Datum& index) {
  std::optional<std::int64_t> at = static_integer(index);
  if (at && *at < 0) *at += length_of(list);
  return at && *at >= 0 && *at < length_of(list) ? list.items()[static_cast<std::size_t>(*at)]
                                                 : kFailure;
}

Datum slice_of(const Datum& list, Arguments bounds, Workspace& workspace) {
  const std::optional<std::int64_t> step = bounds[2].is_none() ? 1 : static_integer(bounds[2]);
  if (!step || *step == 0) return kFailure;
  const std::int64_t low = *step > 0 ? 0 : -1;
  const std::int64_t high = length_of(list) + low;
  const auto clamped = [&](const Datum& bound, std::int64_t absent) -> std::optional<std::int64_t> {
    if (bound.is_none()) return absent;
    const std::optional<std::int64_t> at = static_integer(bound);
    return at ? std::optional(std::clamp(*at < 0 ? *at + length_of(list) : *at, low, high)) : at;
  };
  const auto start = clamped(bounds[0], *step > 0 ? low : high);
  const auto stop = clamped(bounds[1], *step > 0 ? high : low);
  if (!start || !stop) return kFailure;
  if (*step == 1) {
    return list.slice(static_cast<std::size_t>(*start),
                      static_cast<std::size_t>(std::max(*start, *stop)));
  }
  return generate(step_count(*start, *stop, *step), workspace, [&](std::size_t i) {
    return list.items()[static_cast<std::size_t>(*start + (static_cast<std::int64_t>(i) * *step))];
  });
}

Datum range_of(Arguments arguments, Workspace& workspace) {
  const auto start = arguments.size() > 1 ? static_integer(arguments[0]) : 0;
  const auto stop = static_integer(arguments[arguments.size() > 1 ? 1 : 0]);
  const auto step = arguments.size() > 2 ? static_integer(arguments[2]) : 1;
  if (!start || !stop || !step || *step == 0) return kFailure;
  return generate(step_count(*start, *stop, *step), workspace, [&](std::size_t i) {
    return Datum::integer(*start + (static_cast<std::int64_t>(i) * *step));
  });
}

Datum reduce(Builtin op, Datum total, Arguments items, Workspace& workspace) {
  workspace.spend(items.size());
  for (const Datum& item : items) total = calculate(op, total, item);
  return total;
}

Datum extreme(Builtin op, Arguments items, Workspace& workspace) {
  return items.empty() ? kFailure : reduce(op, items.front(), items, workspace);
}

Datum zip(Arguments lists, Workspace& workspace) {
  if (!std::ranges::all_of(lists, &Datum::is_list)) return kFailure;
  const std::int64_t length = length_of(std::ranges::min(lists, {}, length_of));
  return generate(static_cast<std::size_t>(length), workspace, [&](std::size_t row) {
    return generate(lists.size(), workspace, [&](std::size_t i) { return lists[i].items()[row]; });
  });
}

/// The first item that may be `wanted`; it is found only if it provably is.
std::pair<std::size_t, Truth> search(Arguments items, const Datum& wanted, Workspace& workspace) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    workspace.spend(1);
    if (const Truth found = same(items[i], wanted); !refuted(found)) return {i, found};
  }
  return {items.size(), Truth::False};
}

/// The least k for which `sum(sizes[:k]) == offset`, by bisection, since sizes are not negative.
Datum seam(const Datum& sizes, const Datum& offset) {
  const std::optional<Size> wanted = offset.to_size();
  if (!wanted) return kFailure;
  const auto compare = [&](std::size_t k, Truth (*relation)(Size, Size)) {
    const std::optional<Size> total = sizes.slice(0, k).sum();
    return total && proved(relation(*total, *wanted));
  };
  const auto seams = std::views::iota(std::size_t{0}, sizes.items().size());
  const std::size_t k = *std::ranges::partition_point(seams, [&](std::size_t at) {
    return !compare(at, [](Size total, Size goal) { return at_most(goal, total); });
  });
  return compare(k, equal) ? Datum::integer(static_cast<std::int64_t>(k)) : kFailure;
}

Datum sorted(const Datum& list, Workspace& workspace) {
  const Arguments items = list.items();
  if (!std::ranges::all_of(items, [](const Datum& item) { return item.is(Datum::Kind::Int); })) {
    return kFailure;
  }
  const std::span<Datum> copy = workspace.allocate(items.size());
  std::ranges::partial_sort_copy(items, copy, {}, &Datum::as_int, &Datum::as_int);
  return Datum::list(copy);
}

Datum concatenate(Arguments first, const Datum& second, Workspace& workspace) {
  if (!second.is_list()) return kFailure;
  return generate(first.size() + second.items().size(), workspace, [&](std::size_t i) {
    return i < first.size() ? first[i] : second.items()[i - first.size()];
  });
}

Datum repeat(Arguments items, const Datum& times, Workspace& workspace) {
  const std::optional<std::int64_t> count = static_integer(times);
  if (!count) return kFailure;
  const Size total = maximum(*count, 0) * static_cast<std::int64_t>(items.size());
  return generate(static_cast<std::size_t>(total.value()), workspace,
                  [&](std::size_t i) { return items[i % items.size()]; });
}

Datum apply_to_list(Builtin function, Arguments arguments, Workspace& workspace) {
  const Datum& list = arguments[0];
  const Arguments items = list.items();
  switch (function) {
    case Builtin::Item: return item_at(list, arguments[1]);
    case Builtin::Slice: return slice_of(list, arguments.subspan(1), workspace);
    case Builtin::Len: return Datum::integer(length_of(list));
    case Builtin::Add: return concatenate(items, arguments[1], workspace);
    case Builtin::Multiply: return repeat(items, arguments[1], workspace);
    case Builtin::Unpack: {
      const std::int64_t length = length_of(list);
      return arguments[1].as_int() <= length && length <= arguments[2].as_int() ? list : kFailure;
    }
    case Builtin::Contains: return Datum::of(search(items, arguments[1], workspace).second);
    case Builtin::Index: {
      const auto [index, found] = search(items, arguments[1], workspace);
      return proved(found) ? Datum::integer(static_cast<std::int64_t>(index)) : kFailure;
    }
    case Builtin::Sum: {
      const std::optional<Size> total = list.sum();
      return total ? Datum::of(*total) : reduce(Builtin::Add, Datum::integer(0), items, workspace);
    }
    case Builtin::Prod: return reduce(Builtin::Multiply, Datum::integer(1), items, workspace);
    case Builtin::Min:
    case Builtin::Max:
      return arguments.size() == 1 ? extreme(function, items, workspace) : kFailure;
    case Builtin::All:
    case Builtin::Any: {
      const bool all = function == Builtin::All;
      Truth total = truth(all);
      for (const Datum& item : items) total = all ? total & truth_of(item) : total | truth_of(item);
      return Datum::of(total);
    }
    case Builtin::Accumulate: {
      Datum total = Datum::integer(0);
      return generate(items.size(), workspace, [&](std::size_t i) {
        return total = calculate(Builtin::Add, total, items[i]);
      });
    }
    case Builtin::Enumerate:
      return generate(items.size(), workspace, [&](std::size_t i) {
        return workspace.list(std::array{Datum::integer(static_cast<std::int64_t>(i)), items[i]});
      });
    case Builtin::Pairwise:
      return generate(std::max<std::size_t>(items.size(), 1) - 1, workspace,
                      [&](std::size_t i) { return list.slice(i, i + 2); });
    case Builtin::Reversed:
      return generate(items.size(), workspace,
                      [&](std::size_t i) { return items[items.size() - 1 - i]; });
    case Builtin::Seam: return seam(list, arguments[1]);
    case Builtin::Sorted: return sorted(list, workspace);
    case Builtin::Zip: return zip(arguments, workspace);
    default: return kFailure;
  }
}

}  // namespace

Datum apply_function(Builtin function, Arguments arguments, Workspace& workspace) {
  const Datum& first = arguments[0];
  if (function == Builtin::Equal) return Datum::of(same(first, arguments[1]));
  if (function == Builtin::Not) return Datum::of(!truth_of(first));
  if (function == Builtin::Proved) return Datum::boolean(proved(truth_of(first)));
  if (first.is_list()) return apply_to_list(function, arguments, workspace);
  switch (function) {
    case Builtin::Negate: return negate(first);
    case Builtin::Abs:
      return first.is(Datum::Kind::Float) ? Datum::real(std::abs(first.as_float()))
                                          : calculate(Builtin::Max, first, negate(first));
    case Builtin::Range: return range_of(arguments, workspace);
    case Builtin::Min:
    case Builtin::Max:
      return arguments.size() > 1 ? extreme(function, arguments, workspace) : kFailure;
    case Builtin::Multiply:
      if (arguments[1].is_list()) return repeat(arguments[1].items(), first, workspace);
      [[fallthrough]];
    default: return arguments.size() == 2 ? calculate(function, first, arguments[1]) : kFailure;
  }
}

}  // namespace reknit::engine
