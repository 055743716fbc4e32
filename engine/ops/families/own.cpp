// The two ops that only rules call.

#include <array>

#include "engine/ops/infer/call.h"
#include "engine/ops/record.h"

namespace reknit::engine::inferring {
namespace {

bool is_rectangular(const Datum& data, Shape sizes) {
  if (sizes.empty()) return !data.is_list();
  return data.is_list() && sizes.front() == std::ssize(data.items()) &&
         std::ranges::all_of(data.items(), [&](const Datum& item) {
           return is_rectangular(item, sizes.subspan(1));
         });
}

void literal(Call& call) {
  Sizes sizes;
  for (Datum rows = call[0]; rows.is_list();) {
    sizes.emplace_back(std::ssize(rows.items()));
    rows = rows.items().empty() ? Datum() : rows.items().front();
  }
  require(is_rectangular(call[0], shape_of(sizes)));
  std::optional<DType> widest;
  for_each_leaf(call.arguments().first(1), [&](const Datum& leaf) {
    assume(leaf.is_number(), "the data is static numbers");
    const DType own = dtype_of_number(leaf);
    if (!widest || category(own) > category(*widest)) widest = own;
  });
  const DType dtype = call.dtype_or(widest.value_or(DType::Float32));
  assume(is_ordinary(dtype), "the dtype is one that folding computes in");
  for_each_leaf(call.arguments().first(1), [&](const Datum& leaf) {
    if (category(dtype) != Category::Integer) return;
    require(leaf.to_double() >= static_cast<double>(least_integer(dtype)) &&
            leaf.to_double() <= static_cast<double>(greatest_integer(dtype)));
  });
  call.place_as_asked({});
  call.contiguous(dtype, sizes);
}

void fake(Call& call) {
  const Sizes sizes = call.sizes(0);
  for (const Size size : sizes) require(!refuted(at_most(0, size)));
  call.place_as_asked({});
  if (call[3].is_none()) {
    call.assume_for_strides(sizes.size() < 2, "the strides are given");
    return call.contiguous(call[1].as_dtype(), sizes);
  }
  const Sizes strides = call.sizes(3);
  require(strides.size() == sizes.size());
  for (const Size stride : strides) require(!refuted(at_most(0, stride)));
  call.fresh(call[1].as_dtype(), shape_of(sizes), shape_of(strides));
}

}  // namespace

std::span<const OpRecord> own_records() {
  static constexpr std::array kRecords{
      OpRecord{"reknit::tensor", literal, Trait::Literal, Trait::RoundsOnce},
      OpRecord{"reknit::fake", fake},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
