#include <random>

#include "reknit/error.h"
#include "tests/gpu_check/comparison.h"
#include "tests/probe/emulated_gpu.h"
#include "tests/unit/eval/text_region.h"

namespace reknit::engine {
namespace {

using eval::MemoryPlanner;
using probe::EmulatedGpu;

struct Emulation {
  eval::Scheduler::GpuSource source(std::size_t capacity = SIZE_MAX) {
    return [this, capacity] {
      ++opened;
      return std::make_unique<EmulatedGpu>(counters, capacity);
    };
  }

  Evaluation run(const TextRegion& text, std::size_t capacity = SIZE_MAX) {
    eval::Scheduler scheduler({.processor = Processor::Cuda}, source(capacity));
    return scheduler.evaluate(text.graph(), text.region);
  }

  EmulatedGpu::Counters counters;
  int opened = 0;
};

/// The first product would take a CPU seconds. Its operand is not given, so nothing computes it.
constexpr const char* kHeavyRegion = R"(graph main(x: float32[8192, 8192]):
    return mm(x, x), arange(2)
)";

std::unique_ptr<eval::Gpu> no_driver() { throw Error("no driver"); }

TEST_CASE("the emulated GPU agrees with the CPU on every kernel") {
  Emulation emulation;
  const probe::Comparison comparison = probe::compare_with_cpu(emulation.source());
  for (const std::string& problem : comparison.problems) FAIL_CHECK(problem);
  for (const std::string_view name : kernel_names()) {
    CHECK_MESSAGE(comparison.ops.contains(name), name, " is missing: run kernel_calls.py");
  }
  CHECK(emulation.counters.products > 0);
  CHECK(emulation.counters.reserved_bytes == 0);
}

TEST_CASE("a weight is uploaded once, and only results come back") {
  Emulation emulation;
  const Evaluation evaluation = emulation.run(TextRegion(R"(graph main(
    w: int32[4] = constant([1, 2, 3, 4]), tied: int32[4] = constant(tied=w),
    shape: int32[9] = constant(0)):
    return sum(mul(add(w, tied), w)), sym_size(shape, 0)
)"));
  CHECK(spelled(evaluation) == "[60] 9");
  CHECK(evaluation.processor == Processor::Cuda);
  CHECK(emulation.counters.uploaded_bytes == 16);
  CHECK(emulation.counters.downloaded_bytes == 8);
  CHECK(emulation.counters.reservations == 1);
}

TEST_CASE("a region runs in the memory of its live values, or else on the CPU") {
  const TextRegion text(R"(graph main():
    return sum(neg(neg(neg(neg(neg(ones([256])))))))
)");
  for (const auto& [capacity, processor] :
       {std::pair(2048, Processor::Cuda), std::pair(2047, Processor::Cpu)}) {
    const Evaluation evaluation = Emulation().run(text, capacity);
    CHECK(spelled(evaluation) == "[-256.0]");
    CHECK(evaluation.processor == processor);
  }
}

TEST_CASE("auto opens a GPU only for work that repays it") {
  Emulation emulation;
  eval::Scheduler scheduler({.threads = 1}, emulation.source());
  const auto processor_for = [&](const TextRegion& text) {
    return scheduler.evaluate(text.graph(), text.region).processor;
  };
  const TextRegion transposition("graph main(x: float32[40000, 40000]):\n    return t(x)\n");
  CHECK(processor_for(transposition) == Processor::Cpu);
  CHECK(emulation.opened == 0);
  CHECK(processor_for(TextRegion(kHeavyRegion)) == Processor::Cuda);
  CHECK(processor_for(TextRegion("graph main():\n    return arange(2)\n")) == Processor::Cpu);
  CHECK(emulation.opened == 1);
}

TEST_CASE("without a driver, auto uses the CPU and cuda fails with the reason") {
  const TextRegion text(kHeavyRegion);
  const Evaluation evaluation =
      eval::Scheduler({.threads = 1}, no_driver).evaluate(text.graph(), text.region);
  CHECK(spelled(evaluation) == "- [0, 1]");
  CHECK(evaluation.processor == Processor::Cpu);
  CHECK_THROWS_WITH_AS(eval::Scheduler({.processor = Processor::Cuda}, no_driver), "no driver",
                       Error);
}

TEST_CASE("this machine's CUDA either works or says why not") {
  try {
    const TextRegion text("graph main():\n    return arange(2)\n");
    CHECK(text.run({.processor = Processor::Cuda}).processor == Processor::Cuda);
  } catch (const Error& error) {
    CHECK(std::string_view(error.what()).starts_with("cannot use CUDA: "));
  }
}

TEST_CASE("planned buffers never overlap, and freed ones merge again") {
  EmulatedGpu::Counters counters;
  EmulatedGpu gpu(counters, 2 * MemoryPlanner::kSlabSize);
  MemoryPlanner planner(gpu);
  std::map<std::byte*, std::size_t> live;
  std::minstd_rand random(1 + doctest::getContextOptions()->rand_seed);
  int overlaps = 0;
  for (int round = 0; round < 2000; ++round) {
    if (live.size() > 40) {
      const auto victim = std::next(live.begin(), static_cast<int>(random() % live.size()));
      planner.give_back(victim->first, victim->second);
      live.erase(victim);
    }
    const std::size_t size = 1 + (random() % (MemoryPlanner::kSlabSize / 20));
    const auto [taken, is_new] = live.emplace(planner.take(size), size);
    const auto ends_after = [](const auto& a, const auto& b) {
      return a.first + a.second > b.first;
    };
    overlaps += is_new && std::ranges::adjacent_find(live, ends_after) == live.end() ? 0 : 1;
  }
  CHECK(overlaps == 0);
  CHECK(counters.reservations == 2);
  CHECK_THROWS_AS(planner.take(MemoryPlanner::kSlabSize + 1), eval::DeviceFull);

  for (const auto& [start, size] : live) planner.give_back(start, size);
  // This fits only if both slabs have become whole again and are handed back.
  std::byte* all = planner.take(2 * MemoryPlanner::kSlabSize);
  planner.give_back(all, 2 * MemoryPlanner::kSlabSize);
  CHECK(counters.reservations == 3);
}

}  // namespace
}  // namespace reknit::engine
