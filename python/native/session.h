#pragma once

#include "engine/pipeline/pipeline.h"
#include "python/native/fake_kernels.h"
#include "python/native/fallback.h"

namespace reknit::python {

/// While it lives, the engine can ask a `reknit._host.Host` about the mirror's program.
class Session {
 public:
  Session(Mirror& mirror, nb::handle host);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { program_.host_metadata = nullptr; }

  /// Calls `work` with the program and the host's kernels, and lets other threads run meanwhile.
  template <class Work>
  auto run(const Work& work) {
    const nb::gil_scoped_release unlocked;
    return work(program_, engine::HostKernels{&fallback_, &fake_kernels_});
  }

 private:
  engine::Program& program_;
  PythonEvaluator fallback_;
  PythonFakeKernels fake_kernels_;
};

/// `registry` gives the schema of each overload, and whether it is pointwise, random or has
/// effects.
dsl::Host host_of(const nb::dict& functions, nb::handle registry);

nb::dict fields_of(const Report& report);

}  // namespace reknit::python
