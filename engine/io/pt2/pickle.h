#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/types/dtype.h"

namespace reknit::engine::pt2 {

struct PickledTensor {
  std::string_view name;
  std::string_view storage;  // The name of its entry under `data/`.
  DType dtype = DType::Float32;
  Device device;
  bool requires_grad = false;
  std::int64_t offset = 0;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
};

/// Reads the `data.pkl` of a dict of plain tensors and parameters. It executes nothing: calls are
/// recorded as data, and those that rebuild a tensor are recognised afterwards. Anything else is an
/// Error that starts with `source`.
std::vector<PickledTensor> read_pickled_tensors(std::string_view pickle, const std::string& source);

}  // namespace reknit::engine::pt2
