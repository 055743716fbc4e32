#include "engine/rewrite/decline_log.h"

namespace reknit::engine {

[[gnu::noinline]] void DeclineLog::note(const dsl::Rule& rule, NodeId anchor,
                                        const Decline& decline, const Graph& graph) {
  using enum Decline::Reason;
  if (decline.reason == OutOfFuel) return;
  auto& [reasons, notes, idle] = logs_[&rule];
  if (decline.reason == NoChange || decline.reason == Once) {
    if (!idle.first) idle = {anchor, describe(decline, graph)};
    return;
  }
  if (++notes % (4 * kMostCalls) == 0)
    std::erase_if(reasons, [&](const auto& entry) { return !graph.is_live(entry.first); });
  if (reasons.size() < kMostCalls && !reasons.contains(anchor))
    reasons[anchor] = describe(decline, graph);
}

[[gnu::noinline]] void DeclineLog::forget(const dsl::Rule& rule, NodeId anchor) {
  if (const auto log = logs_.find(&rule); log != logs_.end()) log->second.reasons.erase(anchor);
}

std::vector<Report::Declined> DeclineLog::list(std::span<const dsl::Rule* const> rules,
                                               const Report& report, const Graph& graph) const {
  std::vector<Report::Declined> all;
  for (const dsl::Rule* rule : empty() ? rules.first(0) : rules) {
    const auto log = logs_.find(rule);
    if (log == logs_.end()) continue;
    const auto add = [&](NodeId node, const std::string& reason) {
      if (!node || !graph.is_live(node)) return;
      const Arguments results = graph.results(node);
      const std::string_view name = results.empty() ? "" : graph.name(results.front().id());
      all.push_back(
          {rule->name, rule->set, std::string(name.empty() ? graph.op(node).base : name), reason});
    };
    for (const auto& [node, reason] : log->second.reasons) add(node, reason);
    if (!report.fired.contains(rule->name)) add(log->second.idle.first, log->second.idle.second);
  }
  return all;
}

}  // namespace reknit::engine
