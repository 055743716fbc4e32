#include "engine/analysis/passage.h"

#include <array>
#include <unordered_set>

#include "engine/graph/subgraphs.h"

namespace reknit::engine {
namespace {

/// Follows a value through its views, and into and out of subgraphs.
class PassageSearch {
 public:
  PassageSearch(const Graph& graph, const Storages& storages, ValueId start)
      : graph_(graph), storages_(storages), home_(graph.block_of(graph.producer(start))) {
    reach({start, false});
  }

  Passage run() && {
    while (!pending_.empty()) {
      const Alias alias = pending_.back();
      pending_.pop_back();
      for (const UseId use : graph_.uses(alias.value)) follow(use, alias);
    }
    std::erase_if(passage_.companions, [&](ValueId value) {
      return !passage_.call || reached_[0].contains(value) || reached_[1].contains(value);
    });
    return std::move(passage_);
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
      if (storages_.class_of(result.id()) == storages_.class_of(alias.value))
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
      passage_.call = node;
      passage_.is_plain &= call.control == Control::Cond && !alias.is_view;
    }
    if (graph_.block_of(node) != home_) return;
    for (const Datum& operand : call.operands) {
      if (operand.is_tensor()) passage_.companions.push_back(operand.id());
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
  const Storages& storages_;
  BlockId home_;
  std::array<std::unordered_set<ValueId>, 2> reached_;  // As it is, and as a view.
  std::vector<Alias> pending_;
  Passage passage_;
};

}  // namespace

Passage passage_of(ValueId value, const Graph& graph, const Storages& storages) {
  if (graph.block_capacity() == 1) return {};
  return PassageSearch(graph, storages, value).run();
}

}  // namespace reknit::engine
