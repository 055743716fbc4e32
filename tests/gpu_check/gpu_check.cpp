// Compares every kernel on this machine's GPU with the CPU's, and times folding on both. The exit
// status is 0 if they agree or there is no GPU to use, 1 if they differ, and 2 if CUDA fails.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>

#include <fmt/core.h>

#include "bench/fold_workloads.h"
#include "reknit/error.h"
#include "tests/gpu_check/comparison.h"
#include "tests/probe/kernel_case.h"

namespace reknit::probe {
namespace {

using namespace engine;  // NOLINT(google-build-using-namespace)

constexpr std::int64_t kWeightSide = 4096;

template <class Work>
double best_milliseconds(const Work& work) {
  double best = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < 5; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    best = std::min(best, took.count());
  }
  return best;
}

/// The floor of any folding on the GPU: one weight there and back.
double copy_milliseconds() {
  eval::CudaBackend backend(eval::open_gpu());
  const Tensor weight = Tensor::zeros(DType::Float32, {kWeightSide, kWeightSide});
  return best_milliseconds(
      [&] { backend.download(backend.upload(weight.blob()), weight.blob()->size()); });
}

/// Returns whether the results agree.
bool time_workloads() {
  Evaluator cpu({.processor = Processor::Cpu});
  Evaluator gpu({.processor = Processor::Cuda});
  bool agree = true;
  fmt::print("{:12} {:>8} {:>8}  (ms, transfers included)\n", "folding", "GPU", "CPU");
  for (const std::string_view name : bench::FoldWorkload::kNames) {
    const bench::FoldWorkload workload(name, kWeightSide);
    const Evaluation on_gpu = workload.fold(gpu);
    const std::string problem = on_gpu.processor == Processor::Cuda
                                    ? difference(workload.fold(cpu), on_gpu, 0)
                                    : "it did not fit the GPU";
    agree &= problem.empty();
    fmt::print("{:12} {:8.1f} {:8.1f}  {}\n", name, best_milliseconds([&] { workload.fold(gpu); }),
               best_milliseconds([&] { workload.fold(cpu); }), problem);
  }
  fmt::print("{:12} {:8.1f}\n", "device copy", copy_milliseconds());
  return agree;
}

int check_gpu() {
  try {
    eval::open_gpu();
  } catch (const Error& error) {
    fmt::print("skipped: {}\n", error.what());
    return 0;
  }
  const Comparison comparison = compare_with_cpu(eval::open_gpu);
  for (const std::string& problem : comparison.problems) fmt::print("{}\n", problem);
  fmt::print("{} of {} calls agree with the CPU, covering {} of {} ops\n",
             comparison.calls - comparison.problems.size(), comparison.calls, comparison.ops.size(),
             kernel_names().size());
  return time_workloads() && comparison.problems.empty() ? 0 : 1;
}

}  // namespace
}  // namespace reknit::probe

int main() try { return reknit::probe::check_gpu(); } catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 2;
}
