#include "tests/gpu_check/timing.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "bench/fold_workloads.h"
#include "engine/eval/cpu/parallel.h"
#include "tests/gpu_check/comparison.h"
#include "tests/probe/kernel_case.h"

namespace reknit::probe {
namespace {

using namespace engine;  // NOLINT(google-build-using-namespace)

constexpr std::int64_t kWeightSide = 4096;

template <class Work>
double best_milliseconds(const Work& work) {
  double best = std::numeric_limits<double>::infinity();
  for (int repeat = 0; repeat < 3; ++repeat) {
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

std::string matrix(std::string_view dtype, std::int64_t rows, std::int64_t columns) {
  return fmt::format(R"({{"dtype":"{}","sizes":[{},{}],"strides":[{},1],"offset":0}})", dtype, rows,
                     columns, columns);
}

struct TimedCall {
  std::string_view name;
  std::string_view op;
  std::string arguments;
  double roundings = kAllowedRoundings;
};

std::vector<TimedCall> timed_calls() {
  const std::string w = matrix("float32", kWeightSide, kWeightSide);
  const std::string row = matrix("float32", 1, kWeightSide * kWeightSide);
  return {
      // The error of a sum in float32 grows with the root of its length.
      {"large product", "mm.default", w + "," + w, std::sqrt(kWeightSide)},
      {"gelu", "gelu.default", w + R"(,"none")"},
      {"softmax", "_softmax.default", w + ",1,false"},
      {"gather", "gather.default",
       w + ",1," + matrix("int64", kWeightSide, kWeightSide) + ",false"},
      {"sum of rows", "sum.dim_IntList", w + ",[1],false,null"},
      {"sum of all", "sum.default", w + ",null"},
      {"scan of rows", "cumsum.default", w + ",1,null"},
      {"one long scan", "cumsum.default", row + ",1,null"},
  };
}

class Race {
 public:
  Race() {
    fmt::print("{:14} {:>8} {:>8} {:>10}  (ms, transfers included)\n", "folding", "GPU", "1 core",
               fmt::format("{} cores", eval::thread_limit(0)));
  }

  /// `fold` takes an evaluator. Returns whether the results agree.
  template <class Fold>
  bool run(std::string_view name, double roundings, const Fold& fold) {
    const Evaluation on_gpu = fold(gpu_);
    const std::string problem = on_gpu.processor == Processor::Cuda && on_gpu.failures.empty()
                                    ? difference(fold(all_cores_), on_gpu, roundings)
                                    : "it did not run on the GPU";
    const auto time = [&](Evaluator& on) { return best_milliseconds([&] { fold(on); }); };
    fmt::print("{:14} {:8.1f} {:8.1f} {:10.1f}  {}\n", name, time(gpu_), time(one_core_),
               time(all_cores_), problem);
    return problem.empty();
  }

 private:
  Evaluator gpu_{{.processor = Processor::Cuda}};
  Evaluator one_core_{{.processor = Processor::Cpu, .threads = 1}};
  Evaluator all_cores_{{.processor = Processor::Cpu}};
};

}  // namespace

bool time_folding() {
  Race race;
  bool agree = true;
  for (const std::string_view name : bench::FoldWorkload::kNames) {
    const bench::FoldWorkload workload(name, kWeightSide);
    agree &= race.run(name, 0, [&](Evaluator& on) { return workload.fold(on); });
  }
  Types types;
  for (const auto& [name, op, arguments, roundings] : timed_calls()) {
    const KernelCase call(fmt::format(R"({{"op":"aten.{}","arguments":[{}]}})", op, arguments),
                          types);
    agree &= race.run(name, roundings,
                      [&](Evaluator& on) { return on.evaluate(call.graph, call.region); });
  }
  fmt::print("{:14} {:8.1f}\n", "device copy", copy_milliseconds());
  return agree;
}

}  // namespace reknit::probe
