#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/graph/graph.h"

namespace reknit::engine {

/// Where a limit on work has stopped a rule or a pass, so that the summary can say so.
class Limits {
 public:
  /// `limit` names an option, or says what there was too much of.
  void note(std::string_view name, std::string_view limit, NodeId node) {
    reached_[{std::string(name), std::string(limit)}].push_back(node);
  }

  /// A sentence for each rule and limit, on the nodes that are still there.
  std::vector<std::string> notes(const Graph& graph) const;

 private:
  std::map<std::pair<std::string, std::string>, std::vector<NodeId>> reached_;
};

}  // namespace reknit::engine
