
#include "engine/eval/kernels/kernels.h"

// Indexing turns indices into offsets, which are checked once and then gathered or scattered by.

namespace reknit::engine::eval {
namespace {

using enum Function;

enum class Negatives : std::uint8_t { Refused, FromTheEnd };

Array offsets_along(const Array& source, int dim, const Array& index,
                    Negatives negatives = Negatives::Refused) {
  require(index.dtype == DType::Int64 || index.dtype == DType::Int32,
          "an index must be int64 or int32");
  const std::int64_t size = source.size(dim);
  const Array wrapped =
      negatives == Negatives::Refused ? index : where(index < 0, index + size, index);
  require(!any(map(Or, wrapped<0, wrapped> size - 1)), "an index is out of range");
  return wrapped * source.stride(dim);
}

/// A view of a tensor's selected elements: each lies `offsets` beyond its place in `base`.
struct Selection {
  Array base;
  Array offsets;
};

Selection select_slices(const Array& source, int dim, const Array& index) {
  dim = source.axis(dim);
  return {source.pinned(dim, index.sizes),
          offsets_along(source, dim, index).followed_by(source.rank() - dim - 1)};
}

/// The leading corner that has the shape of `index`, except along `spared`.
Array corner(Array array, const Array& index, int spared = -1) {
  require(array.rank() == index.rank(), "the index has the wrong number of dimensions");
  for (int dim = 0; dim < index.rank(); ++dim) {
    if (dim != spared) array = array.narrowed(dim, 0, index.size(dim));
  }
  return array;
}

bool is_mask(const Array& index) {
  return index.dtype == DType::Bool || index.dtype == DType::UInt8;
}

/// One row for each dimension of the mask.
Array coordinates_of(const Array& mask) {
  const Array places = positions_of(mask);
  const Extents steps = row_major(mask.sizes);
  Array all = Array::empty(*mask.machine, DType::Int64, {mask.rank(), places.numel()});
  for (int dim = 0; dim < mask.rank(); ++dim) {
    map_into(all.selected(0, dim), Remainder, DType::Int64, map(FloorDivide, places, steps[dim]),
             mask.size(dim));
  }
  return all;
}

using DimIndices = std::vector<std::pair<int, Array>>;

/// The `indices` argument as integer indices of single dimensions.
DimIndices indices_by_dim(const Call& call, const Array& source) {
  DimIndices all;
  int dim = 0;
  for (const Datum& argument : call["indices"].items()) {
    if (argument.is_none()) {
      ++dim;
    } else if (const Array index = call.array(argument); !is_mask(index)) {
      all.emplace_back(dim++, index);
    } else {
      support_only(index.rank() > 0, "a mask without dimensions is not covered");
      const Array coordinates = coordinates_of(index);
      for (int row = 0; row < index.rank(); ++row) {
        require(index.size(row) == source.size(dim), "the mask's shape does not fit");
        all.emplace_back(dim++, coordinates.selected(0, row));
      }
    }
  }
  require(dim <= source.rank(), "there are too many indices");
  support_only(!all.empty(), "it has no index");
  return all;
}

/// NumPy's advanced indexing: the indexed dimensions give way to the broadcast shape of the
/// indices, in their place if they are neighbours and otherwise in front.
Selection select_by_indices(const Call& call, const Array& source) {
  const DimIndices indices = indices_by_dim(call, source);
  Extents shape;
  for (const auto& [dim, index] : indices) shape = broadcast(shape, index.sizes);
  Array offsets = 0;
  Array base = source;
  for (const auto& [dim, index] : indices) {
    offsets = offsets + offsets_along(source, dim, index.expanded(shape), Negatives::FromTheEnd);
    base = base.pinned(dim - source.rank(), {});  // Counted from the end, it has not moved.
  }
  const bool adjoin = indices.back().first - indices.front().first + 1 == std::ssize(indices);
  const int first = adjoin ? indices.front().first : 0;
  return {base.unsqueezed(first).pinned(first, shape), offsets.followed_by(base.rank() - first)};
}

void advanced_index(Call& call) {
  const auto [base, offsets] = select_by_indices(call, call.self());
  call.give_sized(gather(base, offsets));
}

void index_put(Call& call) {
  const Array self = call.self();
  Array values = call.array("values");
  require(values.dtype == self.dtype, "the values have another dtype");
  Array out = copy_of(self, self.dtype);
  {
    const auto [base, offsets] = select_by_indices(call, out);
    while (values.rank() > base.rank() && values.size(0) == 1) values = values.selected(0, 0);
    scatter_into(base, offsets, values, call.flag("accumulate") ? Add : Copy);
  }
  call.give(std::move(out));
}

void index_select(Call& call) {
  const Array self = at_least_1d(call.self());
  require(call.array("index").rank() <= 1, "the index must be a vector");
  call.give(take(self, self.axis(call.integer("dim")), call.array("index")));
}

void embedding(Call& call) {
  require(call.self().rank() == 2, "the weight must be a matrix");
  call.give(take(call.self(), 0, call.array("indices")));
}

void gather_along(Call& call) {
  const Array self = at_least_1d(call.self());
  const Array index = at_least_1d(call.array("index"));
  if (index.numel() == 0) return static_cast<void>(call.output());
  const int dim = self.axis(call.integer("dim"));
  call.give(take_along(corner(self, index, dim), dim, index));
}

/// Scatters into `out`, a contiguous array with the shape of the first operand.
void scatter_along(const Call& call, const Array& out, const Array& values, Function function) {
  const Array index = at_least_1d(call.array("index"));
  if (index.numel() == 0) return;
  const Array target = at_least_1d(out);
  const int dim = target.axis(call.integer("dim"));
  scatter_into(corner(target, index, dim).pinned(dim, {index.size(dim)}),
               offsets_along(target, dim, index),
               values.is_number() ? values : corner(at_least_1d(values), index), function);
}

Array scattered_values(const Call& call) {
  const DType dtype = call.self().dtype;
  if (call.has("value")) return call.scalar("value", dtype);
  require(call.array("src").dtype == dtype, "the source has another dtype");
  return call.array("src");
}

void scatter(Call& call) {
  const DType dtype = call.self().dtype;
  Array out = copy_of(call.self(), call.function() == Copy ? dtype : working_dtype(dtype));
  scatter_along(call, out, scattered_values(call), call.function());
  call.give(std::move(out));
}

Function reduction_named(std::string_view mode) {
  if (mode == "prod") return Multiply;
  if (mode == "amin") return Min;
  if (mode == "amax") return Max;
  require(mode == "sum" || mode == "mean", "the reduction is unknown");
  return Add;
}

void scatter_reduce(Call& call) {
  const std::string_view mode = call.text("reduce");
  const Function function = reduction_named(mode);
  const Array self = call.self();
  const bool includes_self = call.flag("include_self");
  Array out = copy_of(self, working_dtype(self.dtype));
  if (!includes_self) {
    const Array nothing = Array::empty(call.machine(), out.dtype, {0});
    scatter_along(call, out, Array(item(reduce(function, nothing, 1))), Copy);
  }
  scatter_along(call, out, scattered_values(call), function);
  if (mode == "mean") {
    require(self.dtype != DType::Bool, "it does not take bool");
    const Array counts = filled(call.machine(), DType::Int64, self.sizes, includes_self ? 1 : 0);
    scatter_along(call, counts, 1, Add);
    out = map(self.is_real() ? Divide : FloorDivide, cast(out, self.dtype), map(Max, counts, 1));
  }
  call.give(std::move(out));
}

/// `index_add` and `index_copy`
void index_update(Call& call) {
  const Array self = at_least_1d(call.self());
  Array source = at_least_1d(call.array("source"));
  require(source.dtype == self.dtype, "the source has another dtype");
  if (call.real("alpha", 1) != 1) source = source * call.scalar("alpha", self.dtype);
  Array out = copy_of(self, self.dtype);
  {
    const auto [base, offsets] =
        select_slices(out, out.axis(call.integer("dim")), at_least_1d(call.array("index")));
    require(base.sizes == source.sizes, "the source's shape does not fit");
    scatter_into(base, offsets, source, call.function());
  }
  call.give(std::move(out));
}

Array mask_positions(const Call& call, const Extents& shape) {
  require(call.array("mask").dtype == DType::Bool, "the mask must be bool");
  return positions_of(call.array("mask").expanded(shape));
}

void masked_select(Call& call) {
  const Extents shape = broadcast(call.self().sizes, call.array("mask").sizes);
  call.give_sized(take(flattened(call.self().expanded(shape)), 0, mask_positions(call, shape)));
}

void masked_scatter(Call& call) {
  const Array source = flattened(call.array("source"));
  require(source.dtype == call.self().dtype, "the source has another dtype");
  Array out = copy_of(call.self().expanded(call.sizes()), source.dtype);
  const Array places = mask_positions(call, out.sizes);
  scatter_into(flattened(out).pinned(0, places.sizes), places,
               source.narrowed(0, 0, places.numel()), Copy);
  call.give(std::move(out));
}

constexpr std::array kIndexing = std::to_array<Kernel>({
    {"index.Tensor _unsafe_index.Tensor", advanced_index},
    {"index_put", index_put},
    {"index_select", index_select},
    {"embedding", embedding},
    {"gather", gather_along},
    {"scatter.src scatter.value", scatter, Copy},
    {"scatter_add", scatter, Add},
    {"scatter_reduce.two", scatter_reduce},
    {"index_copy", index_update, Copy},
    {"index_add", index_update, Add},
    {"masked_select", masked_select},
    {"masked_scatter", masked_scatter},
    {"nonzero", [](Call& call) { call.give_sized(coordinates_of(call.self()).transposed()); }},
});

}  // namespace

Array take(const Array& source, int dim, const Array& index) {
  const auto [base, offsets] = select_slices(source, dim, index);
  return gather(base, offsets);
}

Array take_along(const Array& source, int dim, const Array& index) {
  return gather(source.pinned(dim, {1}), offsets_along(source, dim, index));
}

Array positions_of(const Array& mask) {
  const Array flags = flattened(cast(mask, DType::Bool));
  const Array ranks = scan(Add, flags, 0);
  const std::int64_t count = flags.numel() == 0 ? 0 : item(ranks.selected(0, -1)).as_int();
  // The positions that are not wanted all go to slot 0.
  const Array slots = Array::empty(*mask.machine, DType::Int64, {count + 1});
  scatter_into(slots.pinned(0, flags.sizes), ranks * flags,
               Array::count(*mask.machine, flags.sizes), Copy);
  return slots.narrowed(0, 1, count);
}

std::span<const Kernel> indexing_kernels() { return kIndexing; }

}  // namespace reknit::engine::eval
