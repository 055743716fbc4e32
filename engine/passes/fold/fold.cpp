#include <algorithm>
#include <ranges>

#include "engine/passes/fold/control_flow.h"
#include "engine/passes/fold/plan.h"
#include "engine/passes/fold/pool.h"
#include "engine/passes/fold/state_dict.h"

namespace reknit::engine {
namespace {

class ConstantFolding final : public Pass {
 public:
  explicit ConstantFolding(const PassContext& context)
      : rewriter_(context.rewriter),
        report_(context.report),
        settings_(context.settings, context.options),
        calculator_(settings_.evaluator(), context.fallback),
        state_dict_(rewriter_) {}

  /// Each step leaves the plan stale, and the cheap ones that shrink the program come first.
  void run() override {
    while (true) {
      FoldPlan plan(rewriter_, settings_, calculator_);
      const ConstantNodes& constants = plan.constants();
      if (!inline_branches(constants) && !trim_calls(constants) && !drop_unread_state() &&
          !store(plan)) {
        notes_ = notes_on(plan);
        return;
      }
      rewriter_.refresh();
    }
  }

  void finish() override {
    std::ranges::move(state_dict_.finish(), std::back_inserter(report_.notes));
    std::ranges::move(notes_, std::back_inserter(report_.notes));
  }

 private:
  static constexpr std::string_view kName = "fold";

  void fire(StructuralEdit& edits) {
    edits.commit(kName, 1);
    has_fired_ = true;
  }

  /// Clearing up after a firing is part of it, and takes no fuel.
  bool may_clear_up() const { return has_fired_ || rewriter_.fuel() > 0; }
  void conclude_clearing_up(StructuralEdit& edits) {
    edits.commit(kName, std::exchange(has_fired_, true) ? 0 : 1);
  }

  bool inline_branches(const ConstantNodes& constants) {
    StructuralEdit edits(rewriter_);
    bool any = false;
    std::vector<Branch> branches = decided_branches(constants, calculator_);
    std::erase_if(branches,
                  [&](Branch branch) { return !edits.can_inline(branch.cond, branch.taken); });
    std::vector<ValueId> predicates;
    for (const Branch& branch : branches) {
      const Datum& predicate = rewriter_.graph().arguments(branch.cond).front();
      if (predicate.is_value() && constants.contains(predicate.id()))
        predicates.push_back(predicate.id());
    }
    if (rewriter_.fuel() > 0 && !predicates.empty()) state_dict_.fold(constants, predicates);
    for (const auto [cond, taken] : branches) {
      if (rewriter_.fuel() == 0 || !rewriter_.graph().is_live(cond) ||
          (any && !edits.can_inline(cond, taken)))
        continue;
      edits.inline_call(cond, taken);
      fire(edits);
      any = true;
    }
    return any;
  }

  bool trim_calls(const ConstantNodes& constants) {
    if (!may_clear_up()) return false;
    StructuralEdit edits(rewriter_);
    // A call is rebuilt when it is trimmed, so one around it waits for the next survey.
    FlatSet<NodeId> waiting;
    bool any = false;
    for (const NodeId call : constants.entered_calls() | std::views::reverse) {
      const NodeId holder = rewriter_.graph().block(rewriter_.graph().block_of(call)).parent;
      if (!waiting.contains(call) && !trim_call(call, constants, edits)) continue;
      waiting.insert(holder);
      any = true;
    }
    if (any) conclude_clearing_up(edits);
    return any;
  }

  /// Another name for a weight that is still read costs no bytes, so it stays in the state dict.
  bool drop_unread_state() {
    if (!may_clear_up()) return false;
    const Program& program = rewriter_.program();
    const auto is_weight = [](const State& state) {
      return state.blob && state.is_in_state_dict();
    };
    FlatSet<const Blob*> read;
    std::vector<ValueId> unread;
    for (const auto& [input, state] : program.signature.state) {
      if (!program.graph.is_used(input) && rewriter_.constants().is_constant(input)) {
        unread.push_back(input);
      } else if (is_weight(state) && !state_dict_.is_new(input)) {
        read.insert(state.blob.get());
      }
    }
    std::erase_if(unread, [&](ValueId input) {
      const State& state = *program.state_of(input);
      return is_weight(state) && read.contains(state.blob.get());
    });
    if (unread.empty()) return false;
    StructuralEdit edits(rewriter_);
    edits.remove_state(std::move(unread));
    conclude_clearing_up(edits);
    return true;
  }

  bool store(FoldPlan& plan) {
    if (rewriter_.fuel() == 0) return false;
    std::vector<FoldPlan::Step> steps = plan.settle();
    if (steps.size() > rewriter_.fuel()) steps.resize(rewriter_.fuel());
    if (steps.empty()) return false;

    const Graph& graph = rewriter_.graph();
    StructuralEdit edits(rewriter_);
    ConstantPool pool(plan.constants(), edits);
    std::vector<const FoldPlan::Stored*> in_order;
    std::vector<ValueId> values;
    for (const FoldPlan::Step& step : steps | std::views::reverse) {
      for (const FoldPlan::Stored& stored : step.values | std::views::reverse) {
        in_order.push_back(&stored);
        values.push_back(stored.value);
      }
    }
    const std::vector<State::Kind> kinds = state_dict_.fold(plan.constants(), values);
    FlatMap<ValueId, Datum> constants;
    for (std::size_t i = 0; i < values.size(); ++i) {
      constants[values[i]] = edits.pass_into(graph.block_of(graph.producer(values[i])),
                                             pool.constant_for(*in_order[i], kinds[i]));
    }
    edits.complete_calls();

    const std::uint64_t revision = rewriter_.revision();
    for (const FoldPlan::Step& step : steps) {
      std::vector<Replacement> replacements;
      replacements.reserve(step.values.size());
      for (const FoldPlan::Stored& stored : step.values)
        replacements.push_back({graph.value(stored.value), constants.at(stored.value)});
      // Each layout suits its users, but may not after another has changed.
      if (!edits.substitute(replacements)) continue;
      for (const NodeId node : step.erased) edits.erase(node);
      fire(edits);
    }
    return rewriter_.revision() != revision;
  }

  Rewriter& rewriter_;
  Report& report_;
  FoldSettings settings_;
  Calculator calculator_;
  StateDict state_dict_;
  bool has_fired_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

PassInfo fold_pass() {
  return {"fold", "What depends only on constants is computed and stored.",
          make_pass<ConstantFolding>, FoldSettings::declared()};
}

}  // namespace reknit::engine
