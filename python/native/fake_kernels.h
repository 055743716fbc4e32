#pragma once

#include "engine/rewrite/fake_kernels.h"
#include "python/native/mirror.h"

namespace reknit::python {

/// Asks PyTorch for types. `host` is a `reknit._host.Host`.
class PythonFakeKernels final : public engine::FakeKernels {
 public:
  PythonFakeKernels(Mirror& mirror, nb::handle host) : mirror_(mirror), host_(host) {}

  engine::Inference infer(const engine::Op& op, engine::Arguments arguments,
                          std::vector<const engine::Type*>& results, std::string& cause) override;

 private:
  Mirror& mirror_;
  nb::handle host_;
};

}  // namespace reknit::python
