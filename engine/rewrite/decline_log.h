#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "dsl/ir/rule.h"
#include "engine/rewrite/firing.h"
#include "reknit/report.h"

namespace reknit::engine {

/// Where the gate has declined the user's own rules, and why.
class DeclineLog {
 public:
  /// So that a rule that is declined all over a large graph costs no more than it did.
  static constexpr std::size_t kMostCalls = 100;

  bool empty() const { return logs_.empty(); }
  void note(const dsl::Rule& rule, NodeId anchor, const Decline& decline, const Graph& graph);
  /// The rule has fired there after all.
  void forget(const dsl::Rule& rule, NodeId anchor);

  /// Those of these rules at the calls that are still there.
  std::vector<Report::Declined> list(std::span<const dsl::Rule* const> rules, const Report& report,
                                     const Graph& graph) const;

 private:
  struct Log {
    std::map<NodeId, std::string> reasons;
    std::size_t notes = 0;
    /// One where there was nothing left to do, which is news only of a rule that never fires.
    std::pair<NodeId, std::string> idle;
  };

  std::unordered_map<const dsl::Rule*, Log> logs_;
};

}  // namespace reknit::engine
