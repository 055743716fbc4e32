#include "engine/eval/scheduler.h"

#include <algorithm>
#include <cmath>

#include "engine/eval/cpu/parallel.h"
#include "reknit/error.h"

namespace reknit::engine::eval {
namespace {

// The rates are those that `make bench` and `make gpu-check` print, in docs/benchmarks.md. An H200
// multiplies over 1,000 times as fast as a core; the speed-up here leaves room for small GPUs.
constexpr double kCpuElementsPerSecond = 1e9;
constexpr double kCpuMultiplicationsPerSecond = 4e10;
constexpr double kGpuSpeedUp = 200;  // Over one core.
constexpr double kTransferBytesPerSecond = 1e10;
constexpr double kSecondsPerGpuNode = 5e-5;
constexpr double kSecondsToOpenGpu = 0.4;

double elements_in(const Type& type) {
  double count = type.is_tensor() ? 1 : 0;
  for (const Size size : type.sizes)
    count *= size.is_static() ? static_cast<double>(size.value()) : 1;
  return count;
}

double seconds_on_one_core(const Graph& graph, NodeId node) {
  const Op& op = graph.op(node);
  if (op.is(Trait::ReadsNoData) || graph.results(node).empty()) return 0;
  const double written = elements_in(graph.result(node).type());
  double largest = 0;
  double second = 0;
  for (const Use& use : graph.operands(node)) {
    const double count = elements_in(use.value().type());
    second = std::max(second, std::min(largest, count));
    largest = std::max(largest, count);
  }
  // The three matrices of a product have each of its three sizes twice.
  const double multiplications =
      route_of(op).multiplies ? std::sqrt(largest * second * written) : 0;
  return (written / kCpuElementsPerSecond) + (multiplications / kCpuMultiplicationsPerSecond);
}

double seconds_in_transit(const Graph& graph, const Region& region) {
  double bytes = 0;
  for (const Region::Given& given : region.given) {
    const Tensor* tensor = std::get_if<Tensor>(&given.contents);
    if (tensor != nullptr) bytes += static_cast<double>(tensor->blob()->size());
  }
  for (const Region::Wanted& wanted : region.wanted) {
    const Type& type = graph.type(wanted.value);
    bytes += elements_in(type) * element_size(type.dtype);
  }
  return (bytes / kTransferBytesPerSecond) +
         (static_cast<double>(region.nodes.size()) * kSecondsPerGpuNode);
}

}  // namespace

Scheduler::Scheduler(const EvaluatorOptions& options, GpuSource source)
    : options_(options), source_(std::move(source)), cpu_(options.threads), on_cpu_(cpu_, options) {
  if (options.processor == Processor::Cuda) open();
}

Evaluation Scheduler::evaluate(const Graph& graph, const Region& region) {
  if (!prefers_gpu(graph, region)) return on_cpu_.run(graph, region);
  try {
    Evaluation evaluation = on_gpu_->interpreter.run(graph, region);
    evaluation.processor = Processor::Cuda;
    return evaluation;
  } catch (const DeviceFull&) {
    return on_cpu_.run(graph, region);
  }
}

bool Scheduler::prefers_gpu(const Graph& graph, const Region& region) {
  if (options_.processor != Processor::Auto) return options_.processor == Processor::Cuda;
  double work = 0;
  for (const NodeId node : region.nodes) work += seconds_on_one_core(graph, node);
  const double on_gpu =
      (work / kGpuSpeedUp) + seconds_in_transit(graph, region) + (on_gpu_ ? 0 : kSecondsToOpenGpu);
  if (work <= on_gpu || work / thread_limit(options_.threads) <= on_gpu) return false;
  try {
    if (!on_gpu_) open();
  } catch (const Error&) {
    options_.processor = Processor::Cpu;
  }
  return on_gpu_ != nullptr;
}

void Scheduler::open() { on_gpu_ = std::make_unique<OnGpu>(source_(), options_); }

}  // namespace reknit::engine::eval
