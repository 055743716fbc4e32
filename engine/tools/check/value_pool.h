#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "dsl/ir/rule.h"
#include "engine/tools/check/guards.h"
#include "reknit/tools.h"

namespace reknit::engine::check {

/// The values that one rule's instances are made of: small ones, awkward ones, and those that its
/// guards mention. Each list has the simplest first.
struct ValuePool {
  template <class T>
  struct Values {
    std::vector<T> all;
    std::size_t common = 0;  // How many of the first are tried most.
  };

  ValuePool(const dsl::Rule& rule, const Bounds& bounds);

  Values<std::int64_t> ranks;
  Values<std::int64_t> sizes;
  Values<std::int64_t> composite_sizes;  // Which can be cut into runs, and regrouped.
  Values<DType> dtypes;
  Values<Device> devices;
  Values<Datum> integers;
  Values<Datum> reals;
  Values<Datum> numbers;             // Of any kind.
  std::vector<std::size_t> lengths;  // Of lists, as far as the guards may ask for them.
  std::vector<Datum> strings;
  std::vector<std::string_view> tags;
  std::vector<const Op*> ops;  // For a call of any op.
  std::vector<Wish> wishes;
  bool reads_data = false;  // Whether it matters what the constants hold.
  bool wants_room = false;  // Whether the pattern has a run.
  bool has_state = false;   // Whether it matters which inputs are constants.
};

}  // namespace reknit::engine::check
