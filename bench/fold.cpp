// fold_bench WORKLOAD SIDE THREADS REPEATS FILE
//
// Folds one workload on the CPU, prints the least wall and CPU seconds as JSON, and writes the
// result's bytes to FILE for bench/fold.py to check.

#include <algorithm>
#include <chrono>
#include <ctime>
#include <fstream>
#include <iostream>
#include <limits>

#include "bench/fold_workloads.h"
#include "reknit/error.h"

namespace reknit::bench {
namespace {

void time_folding(std::span<char*> arguments) {
  if (arguments.size() != 5) throw Error("usage: fold_bench WORKLOAD SIDE THREADS REPEATS FILE");
  if (std::ranges::count(FoldWorkload::kNames, arguments[0]) == 0) throw Error("unknown workload");
  const FoldWorkload workload(arguments[0], std::stoll(arguments[1]));
  engine::Evaluator evaluator(
      {.processor = engine::Processor::Cpu, .threads = std::stoi(arguments[2])});

  double wall = std::numeric_limits<double>::infinity();
  double cpu = wall;
  for (int repeat = std::stoi(arguments[3]); repeat > 0; --repeat) {
    const auto wall_start = std::chrono::steady_clock::now();
    const std::clock_t cpu_start = std::clock();
    const engine::Evaluation evaluation = workload.fold(evaluator);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - wall_start;
    wall = std::min(wall, elapsed.count());
    cpu = std::min(cpu, static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC);
    if (repeat > 1) continue;
    const auto bytes = std::get<engine::Tensor>(evaluation.values.front().value()).blob()->bytes();
    std::ofstream file(arguments[4], std::ios::binary);
    file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    if (!file.flush()) throw Error(std::string("cannot write ") + arguments[4]);
  }
  std::cout << R"({"wall": )" << wall << R"(, "cpu": )" << cpu << "}\n";
}

}  // namespace
}  // namespace reknit::bench

int main(int argc, char** argv) try {
  reknit::bench::time_folding(std::span(argv, argc).subspan(1));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
