#pragma once

#include <functional>
#include <memory>

#include "engine/eval/cpu/cpu_backend.h"
#include "engine/eval/cuda/cuda_backend.h"
#include "engine/eval/interpreter.h"

namespace reknit::engine::eval {

/// Chooses where each region runs. This is the Evaluator, with the GPU left open for tests.
class Scheduler {
 public:
  using GpuSource = std::function<std::unique_ptr<Gpu>()>;

  Scheduler(const EvaluatorOptions& options, GpuSource source);

  Evaluation evaluate(const Graph& graph, const Region& region);

 private:
  struct OnGpu {
    OnGpu(std::unique_ptr<Gpu> gpu, const EvaluatorOptions& options)
        : backend(std::move(gpu)), interpreter(backend, options) {}

    CudaBackend backend;
    Interpreter interpreter;
  };

  bool prefers_gpu(const Graph& graph, const Region& region);
  void open();

  EvaluatorOptions options_;
  GpuSource source_;
  CpuBackend cpu_;
  Interpreter on_cpu_;
  std::unique_ptr<OnGpu> on_gpu_;
};

}  // namespace reknit::engine::eval
