#pragma once

#include <memory>
#include <span>

#include "engine/analysis/constants.h"
#include "engine/rewrite/builder.h"
#include "engine/rewrite/gate/autograd_check.h"
#include "engine/rewrite/gate/form_check.h"
#include "engine/rewrite/gate/hazards.h"
#include "engine/rewrite/gate/layout_check.h"
#include "engine/rewrite/gate/memory_check.h"
#include "engine/rewrite/gate/node_delta.h"
#include "engine/rewrite/gate/order_check.h"

namespace reknit::engine {

/// Judges the weights that a firing makes. It needs kernels, which the gate has none of.
class WeightCheck {
 public:
  WeightCheck() = default;
  WeightCheck(const WeightCheck&) = delete;
  WeightCheck& operator=(const WeightCheck&) = delete;
  virtual ~WeightCheck() = default;

  /// `constant` are the added nodes that read only constants, and `others` the rest, each in order.
  virtual Decline check(const Program& program, const Firing& firing,
                        std::span<const NodeId> constant, std::span<const NodeId> others) = 0;
};

/// Decides whether a firing keeps all that a rule cannot see: types, effects, the order of reads
/// and writes, aliasing, layout, gradients, and the form that the next tool needs. Where a copy
/// would keep them and pay for itself, it adds that copy.
class Gate {
 public:
  struct Options {
    bool relax_strides = false;
    LoweringKeys lowering_keys;
    std::shared_ptr<WeightCheck> weights;
  };

  struct Analyses {
    const AliasAnalysis& aliases;
    LayoutDemand& demand;
    Constants& constants;
  };

  Gate(Program& program, Analyses analyses, Firing& firing, Builder& builder,
       const Options& options)
      : program_(program),
        graph_(program.graph),
        aliases_(analyses.aliases),
        constants_(analyses.constants),
        firing_(firing),
        builder_(builder),
        delta_(graph_, firing),
        memory_(graph_, aliases_, firing, delta_),
        order_(graph_, aliases_, firing, delta_),
        layout_(program, aliases_, analyses.demand, builder, options.relax_strides),
        autograd_(program, aliases_, firing, delta_),
        form_(program, firing, options.lowering_keys),
        weights_(options.weights) {}

  /// May stage nodes and change the firing's replacements, and touches nothing else.
  Decline decide();

  /// The part of that which asks only what values are: their types, and that no effect or assert
  /// is lost. `check` tries whatever passes it, since another graph may pass the rest.
  Decline check_values();
  /// The part that asks whether the users of each old value accept the strides of the new one.
  bool admits_layouts(std::span<const Replacement> replacements, Relation relation);
  /// Whether the match has a rank or strides that a rule cannot rely on.
  Decline check_match_facts() const;

  // What a firing that passed does.

  const PlainVector<NodeId>& added() const { return delta_.added(); }
  /// The node before which they go.
  NodeId position() const { return position_; }
  /// The readers that must follow them there, in order.
  const std::vector<NodeId>& postponed() const { return order_.postponed(); }
  /// The matched writers, which go although they have an effect.
  const PlainVector<NodeId>& dropped_writers() const { return dropped_writers_; }
  /// The replacements that the gate has put a copy behind, as they were.
  const PlainVector<Replacement>& copied() const { return copied_; }
  const LayoutCheck& layout() const { return layout_; }
  FormCheck& form() { return form_; }

  /// Drops the remembered conflicts, which edits can leave too cautious.
  void forget() {
    layout_.forget();
    form_.forget();
  }

 private:
  Decline check_dataflow();
  Decline check_replacements();
  Decline check_distinct() const;
  Decline check_asserts() const;
  Decline check_effects();
  Decline check_order();
  Decline check_memory();
  Decline check_layouts();
  Decline check_sharing(const Replacement& replacement);
  Decline check_cost();
  Decline check_added();
  Datum copy_for(const Replacement& replacement, const Decline& fault);
  bool repair_with_copy(Replacement& replacement, const Decline& fault);

  Program& program_;
  const Graph& graph_;
  const AliasAnalysis& aliases_;
  Constants& constants_;
  Firing& firing_;
  Builder& builder_;
  NodeDelta delta_;
  MemoryCheck memory_;
  OrderCheck order_;
  LayoutCheck layout_;
  AutogradCheck autograd_;
  FormCheck form_;
  std::shared_ptr<WeightCheck> weights_;

  Hazards hazards_;
  NodeId position_;
  PlainVector<NodeId> dropped_writers_;
  PlainVector<NodeId> constant_;  // The added nodes that read only constants,
  PlainVector<NodeId> varying_;   // and the others.
  PlainVector<Replacement> copied_;
  Decline repaired_;  // What the first of those copies is for.
};

}  // namespace reknit::engine
