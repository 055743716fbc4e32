#include "engine/rewrite/loop_guard.h"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "reknit/error.h"

namespace reknit::engine {
namespace {

// A rule that moves one op past many others needs a generation for each.
constexpr std::size_t kFreeGenerations = 4000;
// A decomposition may turn one op into dozens, and a list into a node for each item.
constexpr std::size_t kMostGrowth = 64;
constexpr std::size_t kFreeGrowth = std::size_t{1} << 18U;

}  // namespace

LoopGuard::LoopGuard(const Program& program)
    : program_(program),
      most_calls_(kFreeGrowth + (kMostGrowth * program.graph.value_capacity())),
      most_generations_(kFreeGenerations + program.graph.value_capacity()) {}

void LoopGuard::note(const Changes& changes, NodeId anchor) {
  if (changes.name.empty()) return;
  latest_[firings_++ % latest_.size()] = changes.name;
  const bool ages_anchor = changes.erased.empty() && anchor;  // Since nothing was used up.
  if (changes.placed.empty() && !ages_anchor) return;
  Generation parent = ages_anchor ? generation_of(anchor) : kNone;
  for (const NodeId node : changes.erased) parent = std::min(parent, generation_of(node));
  const Generation generation = parent == kNone ? 1 : parent + 1;
  if (generation > most_generations_) fail("never come to an end");
  if (program_.graph.call_count() > most_calls_) fail("grow the graph without end");
  generations_.grow_to(program_.graph.node_capacity());
  for (const NodeId node : changes.placed) generations_[node] = generation;
  if (ages_anchor) generations_[anchor] = generation;
}

[[gnu::noinline]] void LoopGuard::fail(std::string_view symptom) const {
  std::set<std::string_view> names(latest_.begin(), latest_.end());
  names.erase("");
  throw Error(fmt::format("{}{}these rules {}: `{}`", program_.path,
                          program_.path.empty() ? "" : ": ", symptom, fmt::join(names, "`, `")));
}

}  // namespace reknit::engine
