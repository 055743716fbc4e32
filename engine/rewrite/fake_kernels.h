#pragma once

#include <string>
#include <vector>

#include "engine/ops/infer/inference.h"

namespace reknit::engine {

/// The host's way to the types of the calls that reknit can neither infer nor expand.
class FakeKernels {
 public:
  FakeKernels() = default;
  FakeKernels(const FakeKernels&) = delete;
  FakeKernels& operator=(const FakeKernels&) = delete;
  virtual ~FakeKernels() = default;

  /// Unless the answer is Known, `cause` gets a clause on why.
  virtual Inference infer(const Op& op, Arguments arguments, std::vector<const Type*>& results,
                          std::string& cause) = 0;
};

}  // namespace reknit::engine
