#include "tests/gpu_check/comparison.h"

#include <array>
#include <sstream>

#include <fmt/format.h>

#include "tests/probe/kernel_case.h"

namespace reknit::probe {
namespace {

using namespace engine;  // NOLINT(google-build-using-namespace)

constexpr std::string_view kEmbeddedCalls =
#include "calls.inc"
    ;

constexpr std::array kAllDTypes{"bool",  "uint8",   "int8",     "int16",   "int32",
                                "int64", "float16", "bfloat16", "float32", "float64"};

/// Its bytes are so mixed that the reals among them have every magnitude, and some are NaN.
std::string vector_of(std::string_view dtype, unsigned seed) {
  constexpr int kCount = 300;
  const DType parsed = dtype_named(dtype).value();
  std::string data;
  for (int i = 0; i < kCount * element_size(parsed); ++i) {
    seed = (seed * 1664525) + 1013904223;
    data += fmt::format("{:02x}", seed >> (parsed == DType::Bool ? 31U : 24U));
  }
  return fmt::format(R"({{"dtype":"{}","sizes":[{}],"strides":[1],"offset":0,"data":"{}"}})", dtype,
                     kCount, data);
}

/// Casts and exact arithmetic, on which no rounding is allowed.
std::vector<std::string> exact_calls() {
  std::vector<std::string> lines;
  for (const char* from : kAllDTypes) {
    for (const char* to : kAllDTypes) {
      lines.push_back(fmt::format(
          R"({{"op":"aten.to.dtype","arguments":[{},{{"dtype":"{}"}},false,true,null]}})",
          vector_of(from, 1), to));
    }
    for (const char* op : {"mul.Tensor", "div.Tensor", "maximum.default", "lt.Tensor"}) {
      lines.push_back(fmt::format(R"({{"op":"aten.{}","arguments":[{},{}]}})", op,
                                  vector_of(from, 2), vector_of(from, 3)));
    }
  }
  return lines;
}

}  // namespace

Comparison compare_with_cpu(const eval::Scheduler::GpuSource& source) {
  Types types;
  Evaluator cpu({.processor = Processor::Cpu});
  eval::Scheduler gpu({.processor = Processor::Cuda}, source);
  Comparison comparison;
  const auto compare = [&](const std::string& line, double roundings) {
    const KernelCase call(line, types);
    const Evaluation expected = cpu.evaluate(call.graph, call.region);
    const Evaluation actual = gpu.evaluate(call.graph, call.region);
    std::string problem = difference(expected, actual, roundings);
    if (actual.processor != Processor::Cuda) problem = "it did not run on the GPU";
    if (!actual.failures.empty()) problem = actual.failures.front().reason;
    ++comparison.calls;
    if (problem.empty()) {
      comparison.ops.insert(call.op().name());
    } else {
      comparison.problems.push_back(fmt::format("{}: {:.200}", problem, line));
    }
  };
  std::istringstream lines{std::string(kEmbeddedCalls)};
  for (std::string line; std::getline(lines, line);) compare(line, kAllowedRoundings);
  for (const std::string& line : exact_calls()) compare(line, 0);
  return comparison;
}

}  // namespace reknit::probe
