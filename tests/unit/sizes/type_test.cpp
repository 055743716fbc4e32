#include <array>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

struct SomeTypes {
  Types types;
  Size batch = types.symbols().declare({.name = "s0", .min = 0});
  Size length = types.symbols().declare({.name = "s1", .min = 2});

  const Type& tensor(const std::vector<Size>& sizes, const std::vector<Size>& strides) {
    return *types.intern({.sizes = sizes, .strides = strides});
  }
};

std::vector<std::int64_t> addresses(const Type& type) {
  std::vector<std::int64_t> all = {0};
  for (std::size_t dim = 0; dim < type.rank(); ++dim) {
    for (const std::int64_t start : std::exchange(all, {})) {
      for (std::int64_t i = 0; i < type.sizes[dim].value(); ++i) {
        all.push_back(start + (i * type.strides[dim].value()));
      }
    }
  }
  return all;
}

TEST_CASE("names of dtypes and devices read back") {
  for (int number = 0; number < 256; ++number) {
    CHECK(dtype_named(name_of(static_cast<DType>(number))) == static_cast<DType>(number));
  }
  CHECK(name_of(Layout::Strided) == "strided");
  CHECK(memory_format_named("channels_last") == MemoryFormat::ChannelsLast);
  CHECK(name_of(Device::named("cuda:1").value()) == "cuda:1");
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "dtype_256"}) {
    CHECK_FALSE(Device::named(name));
    CHECK_FALSE(dtype_named(name));
  }
}

TEST_CASE_FIXTURE(SomeTypes, "equal types are one object, also after the table has grown") {
  const auto make = [&](int i) {
    return types.contiguous(DType::Float32, std::array{length, Size(i)});
  };
  std::vector<const Type*> made(1000);
  for (int i = 0; i < 1000; ++i) made[i] = make(i);
  for (int i = 0; i < 1000; ++i) CHECK(make(i) == made[i]);
  CHECK(std::set(made.begin(), made.end()).size() == made.size());
  CHECK(describe(*made[4]) == "float32[s1, 4]");

  Type shifted = *made[4];
  shifted.offset = 1;
  CHECK(types.intern(shifted) != made[4]);
  CHECK(interchangeable(shifted, *made[4]));
  CHECK_FALSE(interchangeable(*made[5], *made[4]));
}

TEST_CASE_FIXTURE(SomeTypes, "a size that may be zero does not hide a layout") {
  const Type& recorded = tensor({3, batch, 4}, {4 * batch, 4, 1});
  const Type& computed = *types.contiguous(DType::Float32, recorded.sizes);
  CHECK(computed.strides[0] == 4 * maximum(1, batch));
  CHECK(same_steps(recorded, computed));
  CHECK(is_contiguous(recorded) == Truth::True);
  CHECK(is_contiguous(computed) == Truth::True);
  CHECK(dense_order(recorded) == Dims{0, 1, 2});
  CHECK_FALSE(may_overlap(tensor({batch, 2}, {4, 1})));
  CHECK(suggested_format(tensor({2, 3, batch, 4}, {12 * batch, 4 * batch, 4, 1})) ==
        MemoryFormat::Contiguous);
}

TEST_CASE_FIXTURE(SomeTypes, "a layout that depends on a symbol is unknown") {
  CHECK(is_contiguous(tensor({batch, 4}, {8, 1})) == Truth::Unknown);
  CHECK(is_contiguous(tensor({length, 4}, {8, 1})) == Truth::False);
  CHECK(suggested_format(tensor({length, 3, 2, 2}, {12, 1, 6, 3})) == MemoryFormat::ChannelsLast);
  CHECK_FALSE(suggested_format(tensor({batch, 3, 2, 2}, {12, 1, 6, 3})));
  CHECK(may_overlap(tensor({2, length}, {8, 1})));
  CHECK_FALSE(same_steps(tensor({batch, 4}, {8, 1}), tensor({batch, 4}, {4, 1})));
}

TEST_CASE_FIXTURE(SomeTypes, "claims about static layouts agree with their addresses") {
  std::mt19937 random(1 + doctest::getContextOptions()->rand_seed);
  const auto draw = [&](std::size_t count, unsigned limit) {
    std::vector<Size> drawn(count);
    for (Size& size : drawn) size = static_cast<std::int64_t>(random() % limit);
    return drawn;
  };
  for (std::size_t i = 0; i < 5000; ++i) {
    const std::vector<Size> sizes = draw(i % 4, 4);
    const Type& type = tensor(sizes, draw(sizes.size(), 7));
    const Type& other = tensor(sizes, draw(sizes.size(), 3));
    const std::vector<std::int64_t> all = addresses(type);
    CHECK(same_steps(type, other) == (all == addresses(other)));
    CHECK((may_overlap(type) || std::set(all.begin(), all.end()).size() == all.size()));
    if (const std::optional<Dims> order = dense_order(type)) {
      const Sizes strides = dense_strides(sizes, {order->data(), order->size()});
      CHECK(addresses(tensor(sizes, {strides.begin(), strides.end()})) == all);
    }
  }
}

}  // namespace
}  // namespace reknit::engine
