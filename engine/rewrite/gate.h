#pragma once

#include <vector>

#include "engine/rewrite/builder.h"
#include "engine/rewrite/layout_check.h"
#include "engine/rewrite/memory_check.h"
#include "engine/rewrite/turnover.h"

namespace reknit::engine {

/// Decides whether a firing keeps all that a rule cannot see: types, effects, the order of reads
/// and writes, aliasing and layout. Where a copy would keep them and pay for itself, it adds that
/// copy.
class Gate {
 public:
  Gate(Program& program, const Storages& storages, Firing& firing, Builder& builder,
       bool relax_strides)
      : graph_(program.graph),
        storages_(storages),
        firing_(firing),
        builder_(builder),
        turnover_(graph_, firing),
        memory_(graph_, storages, firing, turnover_),
        layout_(program, storages, relax_strides) {}

  /// May stage nodes and change the firing's replacements, and touches nothing else.
  Decline decide();

  // What a firing that passed does.

  const std::vector<NodeId>& added() const { return turnover_.added(); }
  /// The node before which they go.
  NodeId position() const { return position_; }
  /// The matched in-place ops, which go although they have an effect.
  const std::vector<NodeId>& dropped_writers() const { return dropped_writers_; }
  const std::vector<LayoutCheck::Retyping>& retypings() const { return layout_.retypings(); }

 private:
  bool only_forwards() const;
  [[gnu::noinline]] Decline check_all();
  Decline check_dataflow();
  Decline check_replacements();
  Decline check_effects();
  Decline check_order();
  Decline check_memory_and_layout();
  Decline check_cost();
  bool mend_with_copy(Replacement& replacement, const Decline& fault);

  const Graph& graph_;
  const Storages& storages_;
  Firing& firing_;
  Builder& builder_;
  Turnover turnover_;
  MemoryCheck memory_;
  LayoutCheck layout_;

  NodeId position_;
  std::vector<NodeId> dropped_writers_;
  std::vector<ValueId> copied_;  // The old values whose replacement is a copy that the gate added.
  Decline mended_;               // What the first of those copies is for.
};

}  // namespace reknit::engine
