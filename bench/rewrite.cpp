// Times the pipeline on a generated graph, checks the result and prints JSON.
// Usage: rewrite_bench WORKLOAD SIZE REPEATS [RULES], where WORKLOAD may be an archive to repeat,
// and RULES run in place of the default pipeline.

#include <algorithm>
#include <ctime>
#include <fstream>
#include <iostream>
#include <vector>

#include <fmt/format.h>
#include <unistd.h>

#include "bench/workloads.h"
#include "engine/graph/integrity.h"
#include "engine/io/pt2/pt2.h"
#include "engine/pipeline/pipeline.h"
#include "reknit/error.h"

namespace reknit::bench {
namespace {

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double resident_bytes() {
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

/// Copies of a real model. They share work on their weights, so each should add as much to the
/// result as the second does.
Workload repeat_archive(const std::string& path, std::size_t nodes,
                        const engine::Pipeline& pipeline) {
  const auto calls_after = [&](std::size_t copies) {
    std::unique_ptr<engine::Program> few = engine::read_pt2(path);
    repeat(*few, copies * few->graph.call_count());
    return pipeline.run(*few).nodes_after;
  };
  Workload workload{engine::read_pt2(path), calls_after(1)};
  workload.calls_after +=
      (repeat(*workload.program, nodes) - 1) * (calls_after(2) - workload.calls_after);
  return workload;
}

void measure(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3 && arguments.size() != 4)
    throw Error("usage: rewrite_bench WORKLOAD SIZE REPEATS [RULES]");
  Options options;
  if (arguments.size() == 4) {
    options.rule_files = {arguments[3]};
    options.only = {options.rule_files.front().stem()};
  }
  const double before_load = cpu_seconds();
  const engine::Pipeline pipeline(options, engine::Catalog::Extent::Precompiled);
  const double load_seconds = cpu_seconds() - before_load;

  std::vector<double> seconds;
  double graph_bytes = 0;
  Report report;
  for (int run = 0; run < std::stoi(arguments[2]); ++run) {
    const double before_graph = resident_bytes();
    const std::size_t size = std::stoul(arguments[1]);
    auto [generated, calls_after] = arguments[0].ends_with(".pt2")
                                        ? repeat_archive(arguments[0], size, pipeline)
                                        : generate(arguments[0], size);
    if (run == 0) graph_bytes = resident_bytes() - before_graph;
    const double start = cpu_seconds();
    report = pipeline.run(*generated);
    seconds.push_back(cpu_seconds() - start);
    if (report.nodes_after != calls_after) {
      throw Error(fmt::format("{} nodes are left, not {}", report.nodes_after, calls_after));
    }
    if (run > 0) continue;
    for (const std::string& fault : engine::verify_thoroughly(*generated)) throw Error(fault);
  }
  std::ranges::sort(seconds);
  fmt::print(R"({{"nodes": {}, "seconds": {}, "load_seconds": {}, "graph_bytes": {}}})"
             "\n",
             report.nodes_before, seconds.at(seconds.size() / 2), load_seconds, graph_bytes);
}

}  // namespace
}  // namespace reknit::bench

int main(int argc, char** argv) {
  try {
    reknit::bench::measure({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "rewrite_bench: " << error.what() << '\n';
    return 1;
  }
}
