#include "engine/passes/fold/last_bits.h"

#include <algorithm>

#include "engine/ops/effects.h"
#include "engine/ops/rounding.h"
#include "engine/passes/fold/margin.h"

namespace reknit::engine {

bool LastBits::are_decisive(NodeId call) {
  if (is_reproducible(graph_.op(call), graph_.arguments(call)) ||
      std::ranges::none_of(graph_.results(call), is_float) || !has_steps())
    return false;
  findings_.grow_to(graph_.value_capacity());
  if (!scanned_at_) {
    scanned_at_ = rewriter_.revision();
    class_reaches_.assign(graph_.value_capacity(), Reach::None);
    inexact_.assign(graph_.value_capacity(), false);
    decisive_.clear();
    scan(Graph::kMain);
  }
  if (scanned_at_ == rewriter_.revision()) return decisive_.contains(call);
  look_ahead(call);
  return reach_at(call) != Reach::None;
}

bool LastBits::has_steps() {
  for (; !has_steps_ && nodes_seen_ < graph_.node_capacity(); ++nodes_seen_) {
    const NodeId node(nodes_seen_);
    has_steps_ =
        graph_.is_live(node) && std::ranges::any_of(graph_.results(node), [&](const Datum& result) {
          return is_step_of_floats(graph_.op(node), graph_.arguments(node), result.type());
        });
  }
  return has_steps_;
}

bool LastBits::is_step(NodeId call) const {
  const Op& op = graph_.op(call);
  return std::ranges::any_of(graph_.results(call), [&](const Datum& result) {
    return (graph_.is_used(result.id()) || op.is(Trait::Mutating)) &&
           is_step_of_floats(op, graph_.arguments(call), result.type());
  });
}

/// Given the findings for its results.
LastBits::Reach LastBits::reach_at(NodeId call) {
  const Op& op = graph_.op(call);
  const bool steps = is_step(call);
  Reach reach = Reach::None;
  if (steps) reach = is_rounding_step(op) ? Reach::Anywhere : Reach::ToLayer;
  for (const Datum& result : graph_.results(call)) reach = std::max(reach, reach_of(result));
  if (reach == Reach::None || (steps && is_safe_step(call))) return Reach::None;
  const bool reads_types =
      op.is(Trait::ReadsNoData) && aliasing(op, graph_.arguments(call)) == Aliasing::Fresh;
  return reads_types ? Reach::None : reach;
}

/// What a call with this reach passes on to its operands.
LastBits::Reach LastBits::reach_behind(NodeId call, Reach reach) const {
  if (reach != Reach::ToLayer) return reach;
  // What is written to is no constant to `Constants`, but may fold as a temporary.
  const auto may_fold = [&](const Use& operand) {
    const unsigned facts = aliases_.facts(operand.value().id());
    return rewriter_.constants().is_constant(operand.value().id()) ||
           (facts & (AliasAnalysis::kWritten | AliasAnalysis::kExternal)) ==
               AliasAnalysis::kWritten;
  };
  const Op& op = graph_.op(call);
  const bool is_layer = !op.is_any(Trait::Pointwise, Trait::Mutating) &&
                        !is_reproducible(op, graph_.arguments(call)) && !is_step(call) &&
                        !std::ranges::all_of(graph_.operands(call), may_fold);
  return is_layer ? Reach::None : reach;
}

bool LastBits::is_safe_step(NodeId step) const {
  const auto inexact = [&](const Datum& value) { return is_inexact(value); };
  return is_monotone_step(graph_.op(step), graph_.result(step).type()) &&
         std::ranges::any_of(graph_.operands(step), inexact, &Use::value) &&
         rewriter_.constants().is_constant(graph_.result(step).id()) &&
         has_margin(rewriter_.program(), step, inexact);
}

bool LastBits::is_inexact(const Datum& value) const {
  if (!is_float(value)) return false;
  if (scanned_at_ == rewriter_.revision()) return inexact_[value.id().index()];
  return rewriter_.program().state_of(value.id()) == nullptr;
}

LastBits::Reach LastBits::class_reach(const Datum& value) const {
  return is_float(value) ? class_reaches_[aliases_.class_of(value.id()).index()] : Reach::None;
}

void LastBits::mark(const Datum& value, Reach reach) {
  if (is_float(value))
    class_reaches_[aliases_.class_of(value.id()).index()] = std::max(reach, class_reach(value));
}

void LastBits::scan(BlockId block) {
  for (const NodeId node : graph_.nodes(block)) {
    // The input of a subgraph may be the result of anything.
    const bool inexact =
        graph_.is_call(node)
            ? !is_reproducible(graph_.op(node), graph_.arguments(node)) ||
                  std::ranges::any_of(graph_.operands(node),
                                      [&](const Use& x) { return is_inexact(x.value()); })
            : block != Graph::kMain;
    for (const Datum& result : graph_.results(node)) inexact_[result.id().index()] = inexact;
  }
  for (NodeId node = graph_.block(block).last; node; node = graph_.previous(node)) {
    for (const Datum& result : graph_.results(node))
      findings_[result.id()] = {class_reach(result), scanned_at_};
    if (!graph_.is_call(node)) continue;
    if (const std::optional<SubgraphCall> call = subgraph_call(graph_, node)) {
      for (const BlockId inner : call->blocks) scan_subgraph(node, *call, inner);
    } else if (const Reach reach = reach_at(node); reach != Reach::None) {
      decisive_.insert(node);
      const Reach behind = reach_behind(node, reach);
      for (const Use& operand : graph_.operands(node)) mark(operand.value(), behind);
    }
  }
}

void LastBits::scan_subgraph(NodeId node, const SubgraphCall& call, BlockId block) {
  const Arguments outputs = graph_.outputs(block);
  for (std::size_t i = 0; i < std::min(outputs.size(), graph_.results(node).size()); ++i)
    mark(outputs[i], class_reach(graph_.results(node)[i]));
  scan(block);
  for (std::size_t i = 0; i < call.operands.size(); ++i)
    mark(call.operands[i], class_reach(graph_.value(graph_.block(block).inputs[i])));
}

void LastBits::changed(const Changes& changes) {
  if (!scanned_at_) return;
  for (const UseId use : changes.rewired) unsettle(graph_.use(use).value().id());
  for (const NodeId node : changes.placed) {
    for (const Use& operand : graph_.operands(node)) unsettle(operand.value().id());
  }
}

/// With all that it is made from.
void LastBits::unsettle(ValueId value) {
  std::vector<NodeId> readers;
  const auto reach = [&](ValueId source) {
    if (findings_.contains(source) && std::exchange(findings_[source].revision, std::nullopt))
      readers.push_back(graph_.producer(source));
  };
  for (reach(value); !readers.empty();) {
    const NodeId node = readers.back();
    readers.pop_back();
    for (const Use& operand : graph_.operands(node)) reach(operand.value().id());
    const bool is_input = !graph_.is_call(node) && !graph_.results(node).empty();
    if (const NodeId holder = graph_.block(graph_.block_of(node)).parent; holder && is_input) {
      for (const Use& operand : graph_.operands(holder)) reach(operand.value().id());
    } else if (const auto call =
                   graph_.is_live(node) ? subgraph_call(graph_, node) : std::nullopt) {
      for (const BlockId block : call->blocks) readers.push_back(graph_.block(block).last);
    }
  }
}

bool LastBits::is_settled(const Datum& value) const {
  const std::optional<std::uint64_t> revision = findings_[value.id()].revision;
  return !is_float(value) || revision == rewriter_.revision() ||
         (revision && !rewriter_.constants().is_constant(value.id()));
}

/// What a use leads to: the results of a call, or the same value in another block.
std::vector<Datum> LastBits::values_ahead(UseId use) const {
  const NodeId user = graph_.user(use);
  const Datum& value = graph_.use(use).value();
  std::vector<Datum> values;
  if (!graph_.is_call(user)) {
    const NodeId holder = graph_.block(graph_.block_of(user)).parent;
    const Arguments outputs = graph_.outputs(graph_.block_of(user));
    const Arguments results = holder ? graph_.results(holder) : Arguments();
    for (std::size_t i = 0; i < std::min(outputs.size(), results.size()); ++i) {
      if (outputs[i] == value) values.push_back(results[i]);
    }
  } else if (const std::optional<SubgraphCall> call = subgraph_call(graph_, user)) {
    for (std::size_t i = 0; i < call->operands.size(); ++i) {
      if (call->operands[i] != value) continue;
      for (const BlockId block : call->blocks)
        values.push_back(graph_.value(graph_.block(block).inputs[i]));
    }
  } else {
    values.assign(graph_.results(user).begin(), graph_.results(user).end());
  }
  return values;
}

/// Brings the findings for a call's results up to date.
void LastBits::look_ahead(NodeId call) {
  std::vector<Datum> open(graph_.results(call).begin(), graph_.results(call).end());
  while (!open.empty()) {
    const Datum value = open.back();
    const std::size_t depth = open.size();
    if (is_settled(value)) {
      open.pop_back();
      continue;
    }
    for (const UseId use : graph_.uses(value.id())) {
      std::ranges::copy_if(values_ahead(use), std::back_inserter(open),
                           [&](const Datum& next) { return !is_settled(next); });
    }
    if (open.size() != depth) continue;
    // Its uses do not tell who reads its memory after a write.
    const bool is_written = (aliases_.facts(value.id()) & AliasAnalysis::kWritten) != 0;
    findings_[value.id()] = {
        std::max(reach_of_uses(value.id()), is_written ? reach_of(value) : Reach::None),
        rewriter_.revision()};
  }
}

LastBits::Reach LastBits::reach_of_uses(ValueId value) {
  Reach reach = Reach::None;
  for (const UseId use : graph_.uses(value)) {
    const NodeId user = graph_.user(use);
    if (graph_.is_call(user) && !subgraph_call(graph_, user)) {
      reach = std::max(reach, reach_behind(user, reach_at(user)));
    } else {
      for (const Datum& same : values_ahead(use)) reach = std::max(reach, reach_of(same));
    }
  }
  return reach;
}

}  // namespace reknit::engine
