#include "engine/analysis/control_flow_uses.h"

#include <array>
#include <unordered_set>

#include "engine/graph/subgraphs.h"

namespace reknit::engine {
namespace {

/// Follows a value through its views, and into and out of subgraphs.
class UseSearch {
 public:
  UseSearch(const Graph& graph, const AliasAnalysis& aliases, ValueId start)
      : graph_(graph), aliases_(aliases), home_(graph.block_of(graph.producer(start))) {
    reach({start, false});
  }

  ControlFlowUses run() && {
    while (!pending_.empty()) {
      const Alias alias = pending_.back();
      pending_.pop_back();
      for (const UseId use : graph_.uses(alias.value)) follow(use, alias);
    }
    std::erase_if(found_.companions, [&](ValueId value) {
      return !found_.call || reached_[0].contains(value) || reached_[1].contains(value);
    });
    return std::move(found_);
  }

 private:
  struct Alias {
    ValueId value;
    bool is_view = false;
  };

  void reach(Alias alias) {
    if (reached_[alias.is_view ? 1 : 0].insert(alias.value).second) pending_.push_back(alias);
  }

  void follow(UseId use, Alias alias) {
    const NodeId user = graph_.user(use);
    if (!graph_.is_call(user)) return leave(graph_.block_of(user), use);
    if (const auto call = subgraph_call(graph_, user)) enter(user, *call, alias);
    for (const Datum& result : graph_.results(user)) {
      if (aliases_.class_of(result.id()) == aliases_.class_of(alias.value))
        reach({result.id(), true});
    }
  }

  void enter(NodeId node, const SubgraphCall& call, Alias alias) {
    bool is_operand = false;  // And not just the predicate.
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      if (!call.operands[i].is_tensor() || call.operands[i].id() != alias.value) continue;
      is_operand = true;
      for (const BlockId block : call.blocks) reach({graph_.block(block).inputs[i], alias.is_view});
    }
    if (!is_operand) return;
    if (call.control == Control::Cond || call.control == Control::Loop) {
      found_.call = node;
      found_.is_plain &= call.control == Control::Cond && !alias.is_view;
    }
    if (graph_.block_of(node) != home_) return;
    for (const Datum& operand : call.operands) {
      if (operand.is_tensor()) found_.companions.push_back(operand.id());
    }
  }

  void leave(BlockId block, UseId use) {
    const NodeId holder = graph_.block(block).parent;
    const Arguments outputs = graph_.outputs(block);
    if (!holder || outputs.size() != graph_.results(holder).size()) return;
    const auto position = static_cast<std::size_t>(graph_.use(use).argument - outputs.data());
    if (position < outputs.size()) reach({graph_.results(holder)[position].id(), true});
  }

  const Graph& graph_;
  const AliasAnalysis& aliases_;
  BlockId home_;
  std::array<std::unordered_set<ValueId>, 2> reached_;  // As it is, and as a view.
  std::vector<Alias> pending_;
  ControlFlowUses found_;
};

}  // namespace

ControlFlowUses control_flow_uses(ValueId value, const Graph& graph, const AliasAnalysis& aliases) {
  const bool may_leave = graph.block_of(graph.producer(value)) != Graph::kMain &&
                         (aliases.facts(value) & AliasAnalysis::kEscapes) != 0;
  if (!may_leave && (aliases.facts(value) & AliasAnalysis::kPassed) == 0) return {};
  return UseSearch(graph, aliases, value).run();
}

}  // namespace reknit::engine
