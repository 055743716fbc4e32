#pragma once

#include <cstdint>

#include "engine/analysis/alias_analysis.h"
#include "engine/rewrite/firing.h"

namespace reknit::engine {

/// All that the calls and values of one firing have between them. Each check of the gate objects
/// only to certain traits and facts, so one pass over the firing tells which must run.
class Hazards {
 public:
  void gather(const Graph& graph, const AliasAnalysis& aliases, const Firing& firing) {
    // In locals, since a store to a member might change the graph, for all that the compiler knows.
    std::uint64_t traits = 0;
    std::uint64_t shape_keys = 0;
    unsigned facts = 0;
    bool may_change_layout = false;
    const auto add_value = [&](const Datum& value) {
      if (!firing.is_new(value.id())) facts |= aliases.facts(value.id());
      shape_keys |= value.type().shape_key;
    };
    const auto add_call = [&](NodeId node) {
      traits |= graph.op(node).traits;
      // A wide node may take part in a firing for each of its operands.
      if (graph.operands(node).size() > AliasAnalysis::kManyOperands) [[unlikely]] {
        shape_keys = facts = -1;
        return;
      }
      for (const Use& operand : graph.operands(node)) add_value(operand.value());
    };
    for (const NodeId node : firing.matched) add_call(node);
    for (std::size_t i = firing.start.nodes; i < graph.node_capacity(); ++i) add_call(NodeId(i));
    for (const auto& [old_value, new_value] : firing.replacements) {
      traits |= graph.op(graph.producer(old_value.id())).traits;
      add_value(old_value);
      add_value(new_value);
      may_change_layout |=
          &old_value.type() != &new_value.type() || !old_value.type().strides_are_sure();
    }
    traits_ = traits;
    facts_ = facts;
    has_unsure_rank_ = shape_keys != 0;
    may_change_layout_ = may_change_layout;
  }

  /// Of a call that is matched, staged or replaced.
  template <class... Traits>
  bool has_trait(Traits... any) const {
    return (traits_ & (bit_of(any) | ...)) != 0;
  }
  /// Of an operand of the first two, or of either side of a replacement.
  bool has_facts(unsigned any) const { return (facts_ & any) != 0; }
  bool has_unsure_rank() const { return has_unsure_rank_; }
  bool may_change_layout() const { return may_change_layout_; }

 private:
  std::uint64_t traits_ = 0;
  unsigned facts_ = 0;
  bool has_unsure_rank_ = false;
  bool may_change_layout_ = false;
};

}  // namespace reknit::engine
