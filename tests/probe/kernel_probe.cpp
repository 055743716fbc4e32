// Answers tests/pytorch/test_kernels.py: a line of JSON for each call that it reads, which it runs
// on the CPU and on an emulated GPU. With --list it prints instead the ops that have kernels.

#include <array>
#include <exception>
#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/eval/scheduler.h"
#include "tests/probe/emulated_gpu.h"
#include "tests/probe/kernel_case.h"

namespace reknit::probe {
namespace {

using namespace engine;  // NOLINT(google-build-using-namespace)

/// The emulation multiplies matrices in another order. All else is the same to the bit.
constexpr double kProductRoundings = 16;

std::string json_of(const Contents& contents) {
  const Tensor* tensor = std::get_if<Tensor>(&contents);
  if (tensor == nullptr) return '"' + to_string(std::get<Datum>(contents)) + '"';
  const std::span<const std::byte> bytes = tensor->blob()->bytes();
  const std::span digits(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  return fmt::format(R"({{"dtype":"{}","sizes":[{}],"data":"{:02x}"}})", name_of(tensor->dtype()),
                     fmt::join(tensor->sizes(), ","), fmt::join(digits, ""));
}

std::string json_of(const Evaluation& evaluation) {
  if (!evaluation.failures.empty()) {
    constexpr std::array kKinds{"raises", "too large", "unsupported"};
    const EvalFailure& failure = evaluation.failures.front();
    return fmt::format(R"("failure":"{}","reason":"{}")",
                       kKinds.at(static_cast<std::size_t>(failure.kind)), failure.reason);
  }
  std::vector<std::string> results;
  results.reserve(evaluation.values.size());
  for (const std::optional<Contents>& value : evaluation.values) {
    results.push_back(json_of(value.value()));
  }
  return fmt::format(R"("results":[{}])", fmt::join(results, ","));
}

void answer_calls() {
  Types types;
  EmulatedGpu::Counters counters;
  Evaluator cpu({.processor = Processor::Cpu});
  eval::Scheduler gpu({.processor = Processor::Cuda},
                      [&] { return std::make_unique<EmulatedGpu>(counters); });
  for (std::string line; std::getline(std::cin, line);) {
    const KernelCase call(line, types);
    const Evaluation evaluation = cpu.evaluate(call.graph, call.region);
    const std::size_t products = counters.products;
    const Evaluation emulated = gpu.evaluate(call.graph, call.region);
    const double roundings = counters.products > products ? kProductRoundings : 0;
    fmt::print("{{{},\"emulation\":\"{}\"}}\n", json_of(evaluation),
               difference(evaluation, emulated, roundings));
  }
}

}  // namespace
}  // namespace reknit::probe

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == "--list") {
    fmt::print("{}\n", fmt::join(reknit::engine::kernel_names(), "\n"));
  } else {
    reknit::probe::answer_calls();
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
