#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include <boost/container/small_vector.hpp>

#include "engine/interpret/arithmetic.h"
#include "engine/interpret/interpreter.h"
#include "engine/interpret/numbers.h"
#include "engine/interpret/queries.h"
#include "engine/ops/infer/call.h"
#include "engine/types/strides.h"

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

/// Where an index points among so many items, counting from the end if it is negative.
std::optional<std::size_t> position_of(const Datum& index, std::size_t count) {
  const std::optional<std::int64_t> at = static_integer(index);
  if (!at) return std::nullopt;
  const std::size_t position = static_cast<std::size_t>(*at) + (*at < 0 ? count : 0);
  return position < count ? std::optional(position) : std::nullopt;
}

Datum item_at(const Datum& list, const Datum& index) {
  const std::optional<std::size_t> position = position_of(index, list.items().size());
  return position ? list.items()[*position] : kFailure;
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

/// A tensor is found among a node's operands by its uses, if it has fewer of those.
Truth contains(const Datum& list, const Datum& wanted, Environment& environment) {
  const Arguments items = list.items();
  const Graph& graph = environment.program.graph;
  if (list.is_operand_list() && wanted.is_tensor() && graph.is_live(graph.producer(wanted.id())) &&
      graph.use_count(graph.producer(wanted.id())) < items.size()) {
    return truth(std::ranges::any_of(graph.uses(wanted.id()), [&](UseId use) {
      const Datum* place = graph.use(use).argument;
      return !std::less()(place, items.data()) && std::less()(place, items.data() + items.size());
    }));
  }
  return search(items, wanted, environment.workspace).second;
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

bool sorts_before(const Datum& a, const Datum& b) {
  if (a.is_list() != b.is_list()) return b.is_list();
  return a.is_list() ? std::ranges::lexicographical_compare(a.items(), b.items(), sorts_before)
                     : proved(truth_of(calculate(Builtin::Less, a, b)));
}

Datum sorted(const Datum& list, Workspace& workspace) {
  bool is_ordered = true;
  for_each_leaf(list.items(), [&](const Datum& leaf) {
    is_ordered &= leaf.is_number() && !std::isnan(leaf.to_double());
  });
  if (!is_ordered) return kFailure;
  if (std::ranges::is_sorted(list.items(), sorts_before)) return list;
  const std::span<Datum> copy = workspace.allocate(list.items().size());
  std::ranges::copy(list.items(), copy.begin());
  std::ranges::stable_sort(copy, sorts_before);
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

Datum quantify(bool all, Arguments items) {
  Truth total = truth(all);
  for (const Datum& item : items) total = all ? total & truth_of(item) : total | truth_of(item);
  return Datum::of(total);
}

/// The distinct nodes that read a value.
Datum users(const Graph& graph, const Datum& value, Workspace& workspace) {
  workspace.reads().values.push_back(value.id());
  boost::container::small_vector<Datum, 8> found;
  for (const UseId use : graph.uses(value.id())) found.push_back(Datum::of(graph.user(use)));
  std::ranges::sort(found, {}, &Datum::as_node);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return workspace.list({found.data(), found.size()});
}

/// It stops at one more than `limit`.
Datum user_count(const Graph& graph, const Datum& value, std::int64_t limit, Workspace& workspace) {
  workspace.reads().values.push_back(value.id());
  boost::container::small_vector<NodeId, 8> found;
  for (const UseId use : graph.uses(value.id())) {
    const NodeId user = graph.user(use);
    const auto place = std::ranges::lower_bound(found, user);
    if (place == found.end() || *place != user) found.insert(place, user);
    if (std::ssize(found) > limit) break;
  }
  return Datum::integer(std::ssize(found));
}

/// All of them, or the one that a second argument picks.
Datum per_dimension(std::span<const Size> sizes, Arguments arguments, Workspace& workspace) {
  if (arguments.size() == 1) return Datum::of(sizes, workspace.arena());
  const std::optional<std::size_t> dim = position_of(arguments[1], sizes.size());
  return dim ? Datum::of(sizes[*dim]) : kFailure;
}

Datum is_returned(const Datum& datum, Environment& environment) {
  if (!datum.is_value()) return Datum::boolean(false);
  environment.workspace.reads().values.push_back(datum.id());
  return Datum::boolean(is_output(environment.program.graph, datum.id()));
}

/// Of a tensor or a dtype.
Datum has_category(const Datum& typed, Category wanted) {
  if (!typed.is_tensor() && !typed.is(Datum::Kind::DType)) return kFailure;
  return Datum::boolean(category(typed.is_tensor() ? typed.type().dtype : typed.as_dtype()) ==
                        wanted);
}

Datum result_type(Arguments operands) {
  using enum ResultType::Standing;
  ResultType result;
  for (const Datum& operand : operands) {
    if (operand.is_tensor() && operand.type().dtype_is_sure && operand.type().rank_is_sure()) {
      result.add(operand.type().dtype, operand.type().rank() == 0 ? NoDimensions : Dimensions);
    } else if (operand.is_number() || operand.to_size()) {
      result.add(operand.is_number() ? inferring::dtype_of_number(operand) : DType::Int64, Number);
    } else {
      return kFailure;
    }
  }
  return Datum::of(result.dtype());
}

/// Whether the first argument is of the kind that the builtin takes. A helper's parameter cannot be
/// checked any sooner.
[[gnu::always_inline]] inline bool suits(Builtin builtin, const Datum& first) {
  constexpr unsigned kRanked = -1;  // A tensor whose rank is sure.
  static constexpr auto kWanted = [] {
    using enum Builtin;
    std::array<unsigned, dsl::kBuiltinCount> kinds{};
    const auto of = [&](Builtin one) -> unsigned& { return kinds.at(static_cast<unsigned>(one)); };
    for (const dsl::BuiltinName& row : dsl::kBuiltins) of(row.builtin) = row.first.kinds;
    of(Contains) = of(Item) = of(Slice) = of(Unpack) = dsl::StaticType::kList;
    of(DimOrder) = of(IsContiguous) = of(Ndim) = of(Numel) = of(Shape) = of(Stride) = kRanked;
    of(UserCount) = of(Users);
    return kinds;
  }();
  switch (kWanted[static_cast<std::size_t>(builtin)]) {
    case kRanked: return first.is_tensor() && first.type().rank_is_sure();
    case dsl::StaticType::kValue: return first.is_value();
    case dsl::StaticType::kList: return first.is_list();
    case dsl::StaticType::kTensor: return first.is_tensor();
    case dsl::StaticType::kDevice: return first.is(Datum::Kind::Device);
    default: return true;
  }
}

/// An object may stand for a list, and a string for that of its substrings.
[[gnu::noinline]] Datum apply_to_other(Builtin builtin, Arguments arguments,
                                       Environment& environment) {
  const Datum& first = arguments[0];
  if (builtin == Builtin::Contains && first.is(Datum::Kind::String) &&
      arguments[1].is(Datum::Kind::String))
    return Datum::boolean(first.text().find(arguments[1].text()) != std::string_view::npos);
  if (builtin == Builtin::Item) return ask_object(builtin, arguments, environment);
  const Datum items = items_of_object(first, environment);
  if (!items.is_list() || !suits(builtin, items)) return kFailure;
  const std::span<Datum> listed = environment.workspace.arena().copy(arguments);
  listed[0] = items;
  return function_of(builtin)(listed, environment);
}

/// It has no default, so that a builtin without a case does not compile.
[[gnu::always_inline]] inline Datum apply(Builtin builtin, Arguments arguments,
                                          Environment& environment) {
  auto& [program, host, workspace] = environment;
  const Datum& first = arguments[0];
  if (!suits(builtin, first)) [[unlikely]]
    return apply_to_other(builtin, arguments, environment);
  const bool is_list = first.is_list();
  const Arguments items = is_list ? first.items() : Arguments();
  using enum Builtin;
  switch (builtin) {
    case Multiply:
      if (is_list) return repeat(items, arguments[1], workspace);
      if (arguments[1].is_list()) return repeat(arguments[1].items(), first, workspace);
      [[fallthrough]];
    case Add:
      if (is_list) return concatenate(items, arguments[1], workspace);
      [[fallthrough]];
    case Subtract:
    case Divide:
    case FloorDivide:
    case Modulo:
    case Power:
    case Less:
    case AtMost: return calculate(builtin, first, arguments[1]);
    case ShiftLeft:
    case ShiftRight:
    case BitAnd:
    case BitOr: return on_bits(builtin, first, arguments[1]);
    case Negate: return negate(first);
    case Not: return Datum::of(!truth_of(first));
    case Equal: return Datum::of(same(first, arguments[1]));
    case Contains: return Datum::of(contains(first, arguments[1], environment));
    case Item: return item_at(first, arguments[1]);
    case Slice: return slice_of(first, arguments.subspan(1), workspace);
    case Unpack:
      return arguments[1].as_int() <= length_of(first) && length_of(first) <= arguments[2].as_int()
                 ? first
                 : kFailure;
    case OpOf:
    case Results:
    case IsCore:
    case IsPointwise:
    case IsView:
    case OpName: return about_op(builtin, first, environment);

    case IsObject: return Datum::boolean(first.is(Datum::Kind::Object));
    case GetAttribute:
    case CallHost: return ask_object(builtin, arguments, environment);

    case Evaluate:
    case Matches:
    case Reduce:
    case Assuming:
    case At:
    case Convert:
    case Indices:
    case Opaque:
    case Promote:
    case Tabulate: break;

    case Ceil:
    case Exp:
    case Floor:
    case Frexp:
    case Log:
    case Log2:
    case Round:
    case Sqrt:
    case ToFloat:
    case ToInt: return on_number(builtin, arguments, workspace);
    case FloatInfo:
    case IntInfo: return limits_of(builtin, first);
    case IsStatic: return Datum::boolean(is_static(first));

    case Abs:
      return first.is(Datum::Kind::Float) ? Datum::real(std::abs(first.as_float()))
                                          : calculate(Max, first, negate(first));
    case Accumulate: {
      Datum total = Datum::integer(0);
      return generate(items.size(), workspace,
                      [&](std::size_t i) { return total = calculate(Add, total, items[i]); });
    }
    case All:
    case Any: return quantify(builtin == All, items);
    case Enumerate:
      return generate(items.size(), workspace, [&](std::size_t i) {
        return environment.workspace.list(
            std::array{Datum::integer(static_cast<std::int64_t>(i)), items[i]});
      });
    case Index: {
      const auto [index, found] = search(items, arguments[1], workspace);
      return proved(found) ? Datum::integer(static_cast<std::int64_t>(index)) : kFailure;
    }
    case Len: return Datum::integer(length_of(first));
    case Max:
    case Min: return extreme(builtin, arguments.size() == 1 ? items : arguments, workspace);
    case Pairwise:
      return generate(std::max<std::size_t>(items.size(), 1) - 1, workspace,
                      [&](std::size_t i) { return first.slice(i, i + 2); });
    case Prod: return reduce(Multiply, Datum::integer(1), items, workspace);
    case Proved: return Datum::boolean(proved(truth_of(first)));
    case Range: return range_of(arguments, workspace);
    case ResultDType: return result_type(items);
    case Reversed:
      return generate(items.size(), workspace,
                      [&](std::size_t i) { return items[items.size() - 1 - i]; });
    case Seam: return seam(first, arguments[1]);
    case Sorted: return sorted(first, workspace);
    case Sum: {
      const std::optional<Size> total = first.sum();
      return total ? Datum::of(*total) : reduce(Add, Datum::integer(0), items, workspace);
    }
    case Zip: return zip(arguments, workspace);
    case Device: return Datum::of(first.type().device);
    case DeviceType: return Datum::string(first.as_device().kind_name());
    case DimOrder: {
      const Dims order = dim_order(first.type());
      return generate(order.size(), workspace,
                      [&](std::size_t i) { return Datum::integer(order[i]); });
    }
    case DType: return first.type().dtype_is_sure ? Datum::of(first.type().dtype) : kFailure;
    case IsComplex: return has_category(first, Category::Complex);
    case IsConstant: return Datum::boolean(!first.is_value() || host.is_constant(first.id()));
    case IsContiguous: return Datum::of(is_contiguous(first.type()));
    case IsFloatingPoint: return has_category(first, Category::Floating);
    case IsStored: return Datum::boolean(first.is_value() && host.is_stored(first.id()));
    case IsTensor: return Datum::boolean(first.is_tensor());
    case IsInput: return Datum::boolean(is_user_input(program, first));
    case IsOutput: return is_returned(first, environment);
    case Meta: return metadata_of(arguments, environment);
    case Ndim: return Datum::integer(std::ssize(first.type().sizes));
    case Numel: return Datum::of(first.type().numel());
    case Shape: return per_dimension(first.type().sizes, arguments, workspace);
    case Stride: return per_dimension(first.type().strides, arguments, workspace);
    case UserCount: return user_count(program.graph, first, arguments[1].as_int(), workspace);
    case Users: return users(program.graph, first, workspace);
  }
  return kFailure;
}

/// For each builtin, `apply` with only its own case left.
constexpr auto kFunctions = []<std::size_t... Each>(std::index_sequence<Each...>) {
  return std::array<BuiltinFunction, sizeof...(Each)>{
      [](Arguments arguments, Environment& environment) {
        return apply(static_cast<Builtin>(Each), arguments, environment);
      }...};
}(std::make_index_sequence<dsl::kBuiltinCount>());

}  // namespace

BuiltinFunction function_of(Builtin builtin) {
  return kFunctions[static_cast<std::size_t>(builtin)];
}

}  // namespace reknit::engine
