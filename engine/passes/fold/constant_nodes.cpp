#include "engine/passes/fold/constant_nodes.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "engine/graph/subgraphs.h"
#include "engine/graph/traversal.h"
#include "engine/ops/effects.h"

namespace reknit::engine {
namespace {

bool has_data(const State& state) {
  return state.blob && state.stored != nullptr && state.stored->is_static();
}

}  // namespace

ConstantNodes::ConstantNodes(Rewriter& rewriter, const FoldScope& scope, Purpose purpose, Veto veto)
    : rewriter_(rewriter),
      program_(rewriter.program()),
      graph_(program_.graph),
      aliases_(rewriter.aliases()),
      purpose_(purpose),
      is_whole_(scope.is_whole) {
  BlockId block = Graph::kMain;
  NotFoldedReason barrier = NotFoldedReason::None;
  for (const NodeId node : scope.nodes) {
    if (std::exchange(block, graph_.block_of(node)) != graph_.block_of(node)) {
      if (purpose == Purpose::Splitting) break;
      barrier = open(block);
    }
    graph_.is_call(node) ? scan(node, barrier, veto) : scan_input(node);
  }
  for (const auto& [root, temporary] : temporaries_) {
    if (std::ranges::all_of(temporary.nodes, [&](NodeId node) { return contains(node); })) continue;
    for (const NodeId node : temporary.nodes) exclude(node, NotFoldedReason::Written);
  }
}

void ConstantNodes::add_input(ValueId input, ValueId state) {
  reasons_[graph_.producer(input)] = NotFoldedReason::None;
  inputs_.push_back(input);
  states_[input] = state;
}

void ConstantNodes::scan_input(NodeId node) {
  if (graph_.results(node).empty()) return;
  const ValueId input = graph_.result(node).id();
  const State* state = program_.state_of(input);
  if (state == nullptr || !rewriter_.constants().is_constant(input)) return;
  if (purpose_ == Purpose::Splitting ? graph_.type(input).is_static() : has_data(*state))
    add_input(input, input);
}

ValueId ConstantNodes::state_behind(ValueId value) const { return states_.at(value); }

bool ConstantNodes::is_exposed(ValueId value) const {
  return graph_.block_of(graph_.producer(value)) == Graph::kMain
             ? (aliases_.facts(value) & AliasAnalysis::kEscapes) != 0
             : exposed_.contains(aliases_.class_of(value));
}

bool ConstantNodes::is_observed(ValueId value) const {
  return (aliases_.facts(value) & AliasAnalysis::kObserved) != 0 &&
         (!is_whole_ || observed_.contains(aliases_.class_of(value)));
}

/// Gives what keeps all the calls of a subgraph from folding, if anything does.
NotFoldedReason ConstantNodes::open(BlockId block) {
  const bool is_in_loop =
      is_in_loop_.at(graph_.block_of(graph_.block(block).parent)) || !enter(block);
  is_in_loop_[block] = is_in_loop;
  if (is_autocast(graph_, block)) return NotFoldedReason::Autocast;
  return is_in_loop ? NotFoldedReason::Loop : NotFoldedReason::None;
}

/// Carries what is known of a call's operands and results into one of its subgraphs.
bool ConstantNodes::enter(BlockId block) {
  const NodeId holder = graph_.block(block).parent;
  const std::optional<SubgraphCall> call = subgraph_call(graph_, holder);
  const Arguments results = graph_.results(holder);
  const Arguments outputs = graph_.outputs(block);
  if (!call || call->control == Control::Loop || outputs.size() != results.size()) return false;
  if (block == call->blocks.front()) entered_calls_.push_back(holder);

  for (std::size_t i = 0; i < call->operands.size(); ++i) {
    const ValueId state =
        call->operands[i].is_value() ? state_behind(call->operands[i].id()) : ValueId();
    if (state) add_input(graph_.block(block).inputs[i], state);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].is_tensor()) continue;
    const ValueId result = results[i].id();
    // PyTorch's tools reject a branch that returns an operand.
    if (call->control == Control::Cond || is_exposed(result) ||
        (aliases_.facts(result) & (AliasAnalysis::kWritten | AliasAnalysis::kObserved)) != 0) {
      exposed_.insert(aliases_.class_of(outputs[i].id()));
    }
  }
  return true;
}

void ConstantNodes::scan(NodeId node, NotFoldedReason barrier, Veto veto) {
  const Op& op = graph_.op(node);
  if (op.is(Trait::SeesStorage) || op.is(Trait::Opaque)) note_observer(node);
  if (!reads_only_constants(node)) return;
  reasons_[node] = barrier != NotFoldedReason::None ? barrier : judge(node, veto);
  (contains(node) ? candidates_ : rejected_).push_back(node);
  if (contains(node)) join_temporaries(node);
}

/// Alias analysis counts `detach_` as an observer too, but that is a write, and folds as one.
void ConstantNodes::note_observer(NodeId node) {
  for (const Use& operand : graph_.operands(node)) {
    const ValueId value = operand.value().id();
    if ((aliases_.facts(value) & AliasAnalysis::kObserved) != 0)
      observed_.insert(aliases_.class_of(value));
  }
}

bool ConstantNodes::needs_only_type(NodeId node, const Datum& operand) const {
  const Op& op = graph_.op(node);
  return purpose_ == Purpose::Folding && op.is(Trait::ReadsNoData) && !op.is(Trait::SeesStorage) &&
         !op.is(Trait::Assertion) && aliasing(op, graph_.arguments(node)) == Aliasing::Fresh &&
         operand.is_tensor() && operand.type().is_static() &&
         (operand.type().strides_are_sure() || !op.is(Trait::SeesStrides)) &&
         (aliases_.facts(operand.id()) & AliasAnalysis::kReshaped) == 0;
}

bool ConstantNodes::reads_only_constants(NodeId node) const {
  return std::ranges::all_of(graph_.operands(node), [&](const Use& operand) {
    return contains(operand.value().id()) || needs_only_type(node, operand.value());
  });
}

/// The inputs of a block count as one memory if any is written; but state is known not to be.
bool ConstantNodes::is_written(ValueId value) const {
  return (aliases_.facts(value) & AliasAnalysis::kWritten) != 0 &&
         !state_behind(aliases_.storage_of(value));
}

NotFoldedReason ConstantNodes::judge(NodeId node, Veto veto) const {
  if (rewriter_.is_lowered(node)) return NotFoldedReason::Lowered;
  for (const Datum& result : graph_.results(node)) {
    if (!result.type().dtype_is_sure) return NotFoldedReason::Autocast;
    const unsigned facts = aliases_.facts(result.id());
    if ((facts & AliasAnalysis::kReshaped) != 0 ||
        ((facts & AliasAnalysis::kExternal) != 0 && is_written(result.id())))
      return graph_.op(node).is(Trait::Opaque) ? NotFoldedReason::Effect : NotFoldedReason::Written;
  }
  return judge_effects(node, veto);
}

NotFoldedReason ConstantNodes::judge_effects(NodeId node, Veto veto) const {
  const Op& op = graph_.op(node);
  const Arguments arguments = graph_.arguments(node);
  if (!graph_.has_blocks(node)) {
    const bool harmless = is_pure(op, arguments) || is_in_place(graph_, node) ||
                          (purpose_ == Purpose::Splitting && op.is(Trait::Assertion) &&
                           proved(assertion_holds(op, arguments)));
    return harmless ? veto(node) : NotFoldedReason::Effect;
  }
  const std::optional<SubgraphCall> call = subgraph_call(graph_, node);
  if (purpose_ == Purpose::Folding || !call) return NotFoldedReason::Subgraph;
  for (const BlockId block : call->blocks) {
    for (const NodeId inner : graph_.nodes(block)) {
      const NotFoldedReason reason =
          graph_.is_call(inner) ? judge_effects(inner, veto) : NotFoldedReason::None;
      if (reason != NotFoldedReason::None) return reason;
    }
  }
  return veto(node);
}

void ConstantNodes::join_temporaries(NodeId node) {
  for (const Datum& result : graph_.results(node)) {
    if (!is_written(result.id())) continue;
    const auto [entry, is_new] = temporaries_.try_emplace(aliases_.class_of(result.id()));
    Temporary& temporary = entry->second;
    if (is_new) {
      const auto none = [](NodeId /*writer*/) { return false; };
      NodeId from = graph_.block(graph_.block_of(node)).first;
      while (const NodeId writer = aliases_.next_write(result.id(), from, none)) {
        temporary.nodes.push_back(writer);
        temporary.last_write = writer;
        from = graph_.next(writer);
      }
    }
    if (graph_.precedes(node, temporary.last_write)) temporary.nodes.push_back(node);
  }
}

const ConstantNodes::Temporary* ConstantNodes::temporary_of(ValueId value) const {
  if (temporaries_.empty()) return nullptr;
  const auto found = temporaries_.find(aliases_.class_of(value));
  return found == temporaries_.end() ? nullptr : &found->second;
}

void ConstantNodes::for_each_temporary(NodeId node,
                                       FunctionRef<void(const Temporary&)> visit) const {
  const auto consider = [&](ValueId value) {
    const Temporary* temporary = temporary_of(value);
    if (temporary != nullptr && !graph_.precedes(temporary->last_write, node)) visit(*temporary);
  };
  for (const Datum& result : graph_.results(node)) consider(result.id());
  if (!graph_.has_blocks(node) && !is_in_place(graph_, node)) return;
  for (const Use& operand : graph_.operands(node)) {
    const ValueId value = operand.value().id();
    if (aliases_.next_write(value, node, [](NodeId /*writer*/) { return false; }) == node)
      consider(value);
  }
}

/// Whether a constant call needs the data that it reads there, which is constant too.
bool ConstantNodes::carries_constant(UseId use) const {
  const Datum& operand = graph_.use(use).value();
  const NodeId user = graph_.user(use);
  return contains(user) && contains(operand.id()) && !needs_only_type(user, operand);
}

std::vector<NodeId> ConstantNodes::with_sources(std::span<const NodeId> nodes) const {
  Traversal traversal(graph_);
  std::unordered_set<const Temporary*> entered;
  const auto is_source = [&](UseId use) { return carries_constant(use); };
  for (std::vector<NodeId> roots(nodes.begin(), nodes.end()); !roots.empty();) {
    std::erase_if(roots, [&](NodeId root) { return !contains(root); });
    for (const NodeId node : traversal.upstream(std::exchange(roots, {}), is_source)) {
      for_each_temporary(node, [&](const Temporary& temporary) {
        if (entered.insert(&temporary).second)
          std::ranges::copy(temporary.nodes, std::back_inserter(roots));
      });
    }
  }
  std::vector<NodeId> calls;
  std::ranges::copy_if(candidates_, std::back_inserter(calls),
                       [&](NodeId node) { return traversal.has_reached(node); });
  return calls;
}

void ConstantNodes::exclude(NodeId node, NotFoldedReason reason) {
  if (!contains(node)) return;
  rejected_.push_back(node);
  std::unordered_set<const Temporary*> spoiled;
  const auto is_dependent = [&](UseId use) { return carries_constant(use); };
  for (std::vector<NodeId> roots = {node}; !roots.empty(); reason = NotFoldedReason::Written) {
    const NodeId root = roots.back();
    roots.pop_back();
    if (!contains(root)) continue;
    for (const NodeId excluded : Traversal(graph_).downstream(root, is_dependent)) {
      reasons_[excluded] = excluded == root ? reason : NotFoldedReason::Varies;
      for_each_temporary(excluded, [&](const Temporary& temporary) {
        if (spoiled.insert(&temporary).second)
          std::ranges::copy(temporary.nodes, std::back_inserter(roots));
      });
    }
  }
}

}  // namespace reknit::engine
