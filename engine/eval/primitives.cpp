#include "engine/eval/primitives.h"

#include <algorithm>
#include <limits>

#include "engine/eval/eval_error.h"
#include "engine/eval/planning.h"

namespace reknit::engine::eval {
namespace {

/// From this many steps on, a reduction or a running sum is done in rounds. Each has parts for
/// lanes, which gives threads and vectors their work even if the result is one element or one row.
constexpr std::int64_t kLongReduction = 512;
constexpr std::int64_t kLongScan = 8192;
constexpr std::int64_t kStepsInAPart = 32;
constexpr std::int64_t kMaxParts = std::int64_t{1} << 16;
/// Below this many multiplications a product is not worth a library's preparations.
constexpr std::int64_t kSmallProduct = 512;

Domain domain_of(DType dtype) {
  if (category(dtype) != Category::Floating) return Domain::Int64;
  return dtype == DType::Float64 ? Domain::Double : Domain::Float;
}

int arity_of(Function function) {
  using enum Function;
  if (function == AddProduct || function == Where) return 3;
  const bool is_unary = function == Copy || (function >= Negate && function <= Sign) ||
                        (function >= Sqrt && function <= Round) ||
                        (function >= Exp && function <= Sigmoid);
  return is_unary ? 1 : 2;
}

double identity_of(Function function) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (function == Function::Min) return kInfinity;
  if (function == Function::Max) return -kInfinity;
  return function == Function::Multiply ? 1 : 0;
}

DType widest(std::initializer_list<const Array*> operands) {
  DType dtype = DType::Int64;
  for (const Array* operand : operands) {
    if (!operand->is_real() || dtype == DType::Float64) continue;
    dtype = operand->is_number() ? DType::Float32 : working_dtype(operand->dtype);
  }
  return dtype;
}

Array empty_for(DType dtype, const Array& a, const Array& b, const Array& c) {
  Machine* machine = nullptr;
  for (const Array* operand : {&a, &b, &c}) {
    if (!operand->is_number()) machine = operand->machine;
  }
  support_only(machine != nullptr, "a number stands where a tensor must");
  return Array::empty(*machine, dtype, broadcast(broadcast(a.sizes, b.sizes), c.sizes));
}

Array empty_like(const Array& source, DType dtype, const Extents& sizes) {
  support_only(!source.is_number(), "a number stands where a tensor must");
  return Array::empty(*source.machine, dtype, sizes);
}

void accumulate(Primitive primitive, Function function, DimSet dims, const Array& out,
                const Array& a, const Array* b = nullptr) {
  const Recipe recipe{.primitive = primitive,
                      .function = function,
                      .domain = a.is_real() ? Domain::Double : Domain::Int64,
                      .serial = dims,
                      .initial = identity_of(function)};
  run_over(a.sizes, recipe, {&out, &a, b});
}

Extents collapsed(Extents sizes, DimSet dims) {
  for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
    if (contains(dims, dim)) sizes[dim] = 1;
  }
  return sizes;
}

int longest_of(const Array& source, DimSet dims) {
  const Extents sizes = collapsed(source.sizes, ~dims);
  return static_cast<int>(std::ranges::max_element(sizes) - sizes.begin());
}

Array empty_totals(const Array& source, const Extents& sizes) {
  return empty_like(source, source.is_real() ? DType::Float64 : DType::Int64, sizes);
}

/// Reduces every `parts`th element along `dim` together, which leaves that dimension shorter.
Array reduce_in_parts(Function function, const Array& source, int dim) {
  const std::int64_t length = source.sizes[dim];
  const std::int64_t parts = std::clamp<std::int64_t>(length / kStepsInAPart, 1, kMaxParts);
  const std::int64_t rest = length % parts;
  Extents sizes = source.sizes;
  sizes[dim] = parts + rest;
  Array totals = empty_totals(source, sizes);

  const Array rounds = source.windows(dim, parts, 1, length / parts, parts);
  accumulate(Primitive::Reduce, function, only_dim(rounds, -1),
             totals.narrowed(dim, 0, parts).followed_by(1), rounds);
  copy_into(totals.narrowed(dim, parts, rest), source.narrowed(dim, length - rest, rest));
  return totals;
}

/// Sums within each part, and then adds to it the total of the parts before.
Array running_sum_in_parts(const Array& source, int dim) {
  const std::int64_t parts = source.sizes[dim] / kStepsInAPart;
  const auto in_parts = [&](const Array& array) {
    return array.windows(dim, parts, kStepsInAPart, kStepsInAPart, 1);
  };
  const auto rest_of = [&](const Array& array) {
    return array.narrowed(dim, parts * kStepsInAPart, source.sizes[dim] % kStepsInAPart);
  };
  Array sums = empty_totals(source, source.sizes);
  const Array cut = in_parts(sums);
  accumulate(Primitive::Scan, Function::Add, only_dim(cut, -1), cut, in_parts(source));
  accumulate(Primitive::Scan, Function::Add, only_dim(sums, dim), rest_of(sums), rest_of(source));

  const Array totals = scan(Function::Add, cut.selected(-1, kStepsInAPart - 1), dim);
  const auto add = [](const Array& to, const Array& total) {
    map_into(to, Function::Add, to.dtype, to, total);
  };
  add(cut.narrowed(dim, 1, parts - 1), totals.narrowed(dim, 0, parts - 1).followed_by(1));
  add(rest_of(sums), totals.narrowed(dim, parts - 1, 1));
  return sums;
}

Array contiguous_as(const Array& source, DType dtype) {
  const bool is_ready =
      source.buffer && source.dtype == dtype && source.steps_by(row_major(source.sizes));
  return is_ready ? source : copy_of(source, dtype);
}

std::byte* address_of(const Array& array) {
  return array.buffer->memory().get() + (array.offset * element_size(array.dtype));
}

Extents joined(Extents leading, std::initializer_list<std::int64_t> trailing) {
  leading.insert(leading.end(), trailing);
  return leading;
}

Extents batch_of(const Array& matrices) {
  return {matrices.sizes.begin(), matrices.sizes.end() - 2};
}

void multiply_by_library(const Array& out, const Array& a, const Array& b) {
  Product product{.dtype = out.dtype,
                  .batch = product_of(batch_of(out)),
                  .rows = a.size(-2),
                  .depth = a.size(-1),
                  .columns = b.size(-1)};
  // Many matrices times one are one tall matrix times it.
  const bool is_tall = product_of(batch_of(b)) == 1;
  const auto packed = [&](const Array& matrices) {
    const Extents sizes = joined(batch_of(out), {matrices.size(-2), matrices.size(-1)});
    return contiguous_as(is_tall ? matrices : matrices.expanded(sizes), out.dtype);
  };
  if (is_tall) product.rows *= std::exchange(product.batch, 1);
  const Array left = packed(a);
  const Array right = packed(b);
  product.a = address_of(left);
  product.b = address_of(right);
  product.out = address_of(out);
  out.machine->backend.multiply(product);
}

}  // namespace

DType working_dtype(DType dtype) {
  if (category(dtype) != Category::Floating) return DType::Int64;
  return dtype == DType::Float64 ? DType::Float64 : DType::Float32;
}

void map_into(const Array& out, Function function, DType dtype, const Array& a, const Array& b,
              const Array& c) {
  const int arity = arity_of(function);
  run_over(out.sizes, {.function = function, .domain = domain_of(dtype)},
           {&out, &a, arity > 1 ? &b : nullptr, arity > 2 ? &c : nullptr});
}

void copy_into(const Array& out, const Array& source) {
  if (out.dtype == source.dtype) {
    map_into(out.bits(), Function::Copy, DType::Int64, source.bits());
  } else {
    map_into(out, Function::Copy, source.dtype, source);
  }
}

void select_into(const Array& out, const Array& condition, const Array& yes, const Array& no) {
  map_into(out.bits(), Function::Where, DType::Int64, condition, cast(yes, out.dtype).bits(),
           cast(no, out.dtype).bits());
}

Array copy_of(const Array& source, DType dtype) {
  Array copy = empty_like(source, dtype, source.sizes);
  copy_into(copy, source);
  return copy;
}

Array filled(Machine& machine, DType dtype, const Extents& sizes, const Array& value) {
  Array array = Array::empty(machine, dtype, sizes);
  copy_into(array, value);
  return array;
}

Array cast(const Array& source, DType dtype) {
  if (source.dtype == dtype) return source;
  if (!source.is_number()) return copy_of(source, dtype);
  Array number = source;
  number.dtype = dtype;
  number.offset = word_for(dtype, number_in(source.dtype, source.offset));
  return number;
}

Array widened(const Array& source) { return cast(source, working_dtype(source.dtype)); }

Array reshaped(const Array& source, const Extents& sizes) {
  if (source.sizes == sizes) return source;
  require(source.numel() == product_of(sizes), "the number of elements does not fit the shape");
  Array view = source.steps_by(row_major(source.sizes)) ? source : copy_of(source, source.dtype);
  view.sizes = sizes;
  view.strides = row_major(sizes);
  return view;
}

Array flattened(const Array& source) { return reshaped(source, {source.numel()}); }

Datum item(const Array& source) {
  require(source.numel() == 1, "the tensor does not have exactly one element");
  if (!source.buffer) return number_in(source.dtype, source.offset);
  std::int64_t word = 0;
  const auto bytes = std::as_writable_bytes(std::span(&word, 1));
  source.machine->backend.read(address_of(source), bytes.first(element_size(source.dtype)));
  return number_in(source.dtype, word);
}

Array map(Function function, const Array& a, const Array& b, const Array& c) {
  const DType dtype = widest({&a, &b, &c});
  const bool compares = function >= Function::Equal && function <= Function::LessEqual;
  Array out = empty_for(compares ? DType::Bool : dtype, a, b, c);
  map_into(out, function, dtype, a, b, c);
  return out;
}

Array where(const Array& condition, const Array& yes, const Array& no) {
  return map(Function::Where, condition, yes, no);
}

DimSet dims_from(const Array& array, int first) {
  require(first >= 0, "a tensor has too few dimensions");
  DimSet dims = 0;
  for (int dim = first; dim < array.rank(); ++dim) dims |= only_dim(array, dim);
  return dims;
}

DimSet only_dim(const Array& array, std::int64_t dim) {
  support_only(array.rank() < std::numeric_limits<DimSet>::digits, "it has too many dimensions");
  return DimSet{1} << array.axis(dim);
}

std::int64_t reduced_count(const Array& array, DimSet dims) {
  return product_of(collapsed(array.sizes, ~dims));
}

Array reduce(Function function, const Array& source, DimSet dims) {
  Array out = empty_like(source, working_dtype(source.dtype), collapsed(source.sizes, dims));
  Array rest = source;
  while (reduced_count(rest, dims) >= kLongReduction) {
    rest = reduce_in_parts(function, rest, longest_of(rest, dims));
  }
  accumulate(Primitive::Reduce, function, dims, out, rest);
  return out;
}

Array scan(Function function, const Array& source, int dim) {
  // A product in parts could overflow where the running one is already zero.
  if (function == Function::Add && source.size(dim) >= kLongScan) {
    return cast(running_sum_in_parts(source, source.axis(dim)), working_dtype(source.dtype));
  }
  Array out = empty_like(source, working_dtype(source.dtype), source.sizes);
  accumulate(Primitive::Scan, function, only_dim(source, dim), out, source);
  return out;
}

bool any(const Array& condition) {
  return item(reduce(Function::Max, flattened(condition), 1)).as_int() > 0;
}

Array gather(const Array& base, const Array& offsets) {
  Array out = empty_like(base, base.dtype, broadcast(base.sizes, offsets.sizes));
  const Array to = out.bits();
  const Array from = base.bits();
  run_over(out.sizes, {.primitive = Primitive::Gather}, {&to, &from, &offsets});
  return out;
}

void scatter_into(const Array& base, const Array& offsets, const Array& values, Function function) {
  const bool moves = function == Function::Copy;
  const Array to = moves ? base.bits() : base;
  const Array from = moves ? cast(values, base.dtype).bits() : values;
  Recipe recipe{.primitive = Primitive::Scatter, .function = function};
  recipe.domain = domain_of(to.dtype);
  for (int dim = 0; dim < base.rank(); ++dim) {
    if (base.strides[dim] == 0) recipe.serial |= only_dim(base, dim);
  }
  run_over(base.sizes, recipe, {&to, &from, &offsets});
}

Array matmul(const Array& a, const Array& b) {
  const std::int64_t depth = a.size(-1);
  require(depth == b.size(-2), "the matrices cannot be multiplied");
  const Extents sizes = joined(broadcast(batch_of(a), batch_of(b)), {a.size(-2), b.size(-1)});
  Array out = empty_like(a, widest({&a, &b}), sizes);
  if (out.numel() == 0) return out;
  if (out.is_real() && product_of({a.size(-2), depth, b.size(-1)}) >= kSmallProduct) {
    multiply_by_library(out, a, b);
  } else {
    const Array left = cast(a, out.dtype).unsqueezed(-2).expanded(joined(sizes, {depth}));
    const Array right = b.transposed().unsqueezed(-3);
    accumulate(Primitive::Reduce, Function::AddProduct, only_dim(left, -1), out.followed_by(1),
               left, &right);
  }
  return out;
}

void make_writable(const Array& array) {
  if (!array.buffer->is_borrowed()) return;
  Array bytes = array;
  bytes.dtype = DType::UInt8;
  array.buffer->swap(*copy_of(bytes.whole_buffer(), DType::UInt8).buffer);
}

}  // namespace reknit::engine::eval
