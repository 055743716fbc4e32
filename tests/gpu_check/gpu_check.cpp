// Compares every kernel on this machine's GPU with the CPU's, and times folding on both. The exit
// status is 0 if they agree or there is no GPU to use, 1 if they differ, and 2 if CUDA fails.

#include <chrono>
#include <cstdio>

#include <fmt/format.h>

#include "reknit/error.h"
#include "tests/gpu_check/comparison.h"
#include "tests/gpu_check/timing.h"

namespace reknit::probe {
namespace {

using namespace engine;  // NOLINT(google-build-using-namespace)

int check_gpu() {
  const auto start = std::chrono::steady_clock::now();
  try {
    eval::open_gpu();
  } catch (const Error& error) {
    fmt::print("skipped: {}\n", error.what());
    return 0;
  }
  const std::chrono::duration<double> opening = std::chrono::steady_clock::now() - start;
  fmt::print("starting CUDA took {:.2f} s\n", opening.count());

  const Comparison comparison = compare_with_cpu(eval::open_gpu);
  for (const std::string& problem : comparison.problems) fmt::print("{}\n", problem);
  fmt::print("{} of {} calls agree with the CPU, covering {} of {} ops\n",
             comparison.calls - comparison.problems.size(), comparison.calls, comparison.ops.size(),
             kernel_names().size());
  return time_folding() && comparison.problems.empty() ? 0 : 1;
}

}  // namespace
}  // namespace reknit::probe

int main() try { return reknit::probe::check_gpu(); } catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  std::fputc('\n', stderr);
  return 2;
}
