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
        calculator_(settings_.evaluator(rewriter_.definitions()), context.fallback),
        state_dict_(context.state_dict) {}

  /// Each step leaves the plan stale, and the cheap ones that shrink the program come first. What a
  /// step makes foldable comes through the worklist.
  void run() override {
    for (bool goes_on = true; goes_on;) {
      rewriter_.refresh();
      if (drop_unread_state()) rewriter_.refresh();
      pool_.reset();
      last_bits_.forget();
      small_bytes_ = settings_.small_bytes(rewriter_.program(), rewriter_.constants());
      FoldPlan plan = plan_for(whole_scope(rewriter_.graph()));
      if (!inline_branches(plan.constants())) {
        if (trim_calls(plan.constants())) continue;
        if (!store(plan)) return conclude(plan);
        drop_unread_state();
      }
      goes_on = rewriter_.fuel() == 0;
    }
  }

  /// A predicate is stored before it is used, so that the next in a chain need not compute it
  /// again.
  void revisit(std::span<const NodeId> nodes) override {
    const FoldScope scope = scope_around(nodes, rewriter_);
    if (scope.nodes.empty()) return;
    FoldPlan plan = plan_for(scope);
    if (!store(plan)) inline_branches(plan.constants());
    // Looking at all the state costs less than computing so much has.
    constexpr std::size_t kBytesPerState = 4096;
    if (stored_bytes_ > kBytesPerState * rewriter_.program().signature.state.size())
      drop_unread_state();
  }

  void finish() override {
    if (has_fired_ && rewriter_.fuel() == 0) run();
    std::ranges::move(notes_, std::back_inserter(report_.notes));
  }

 private:
  static constexpr std::string_view kName = "fold";

  FoldPlan plan_for(const FoldScope& scope) {
    if (Tally* tally = rewriter_.tally()) tally->attempts += scope.nodes.size();
    return {rewriter_, scope, settings_, calculator_, last_bits_};
  }

  void conclude(const FoldPlan& plan) {
    notes_ = notes_on(plan);
    if (Tally* tally = rewriter_.tally()) tally_declines(plan, *tally);
  }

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
    std::vector<Branch> branches = decided_branches(constants, calculator_, last_bits_);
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
    stored_bytes_ = 0;
    const Program& program = rewriter_.program();
    Constants& constants = rewriter_.constants();
    const auto is_unread = [&](ValueId input) {
      return !program.graph.is_used(input) && constants.is_constant(input);
    };
    const auto is_weight = [&](ValueId input) {
      const State& state = *program.state_of(input);
      return state.blob && state.is_in_state_dict();
    };
    const auto is_read_weight = [&](ValueId input) {
      return !is_unread(input) && is_weight(input) && !state_dict_.is_new(input);
    };
    std::vector<ValueId> unread;
    for (const ValueId input : program.graph.block(Graph::kMain).inputs) {
      if (is_unread(input) &&
          !(is_weight(input) && std::ranges::any_of(constants.holders(input), is_read_weight)))
        unread.push_back(input);
    }
    if (unread.empty()) return false;
    StructuralEdit edits(rewriter_);
    edits.remove_state(std::move(unread));
    conclude_clearing_up(edits);
    return true;
  }

  bool store(FoldPlan& plan) {
    if (rewriter_.fuel() == 0) return false;
    std::vector<FoldPlan::Step> steps = plan.settle(small_bytes_);
    if (steps.size() > rewriter_.fuel()) steps.resize(rewriter_.fuel());
    if (steps.empty()) return false;

    const Graph& graph = rewriter_.graph();
    StructuralEdit edits(rewriter_);
    std::vector<const FoldPlan::Stored*> in_order;
    std::vector<ValueId> values;
    for (const FoldPlan::Step& step : steps | std::views::reverse) {
      for (const FoldPlan::Stored& stored : step.values | std::views::reverse) {
        in_order.push_back(&stored);
        values.push_back(stored.value);
      }
    }
    const std::vector<State::Kind> kinds = state_dict_.fold(plan.constants(), values);
    if (!pool_) pool_.emplace(rewriter_);
    const std::vector<Datum> states = pool_->constants_for(in_order, kinds, edits);
    SparseTable<ValueId, Datum> constants;
    for (std::size_t i = 0; i < values.size(); ++i) {
      constants[values[i]] = edits.pass_into(graph.block_of(graph.producer(values[i])), states[i]);
      stored_bytes_ += in_order[i]->blob->size();
    }
    edits.complete_calls();

    const std::uint64_t revision = rewriter_.revision();
    std::vector<Replacement> replacements;
    for (const FoldPlan::Step& step : steps) {
      replacements.clear();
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
  LastBits last_bits_{rewriter_};
  StateDict& state_dict_;
  // From one look at the whole program to the next.
  std::optional<ConstantPool> pool_;
  std::int64_t small_bytes_ = 0;
  std::size_t stored_bytes_ = 0;  // Since unread state was last dropped.
  bool has_fired_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

PassInfo fold_pass() {
  return {"fold",
          "What depends only on constants is computed and stored.",
          make_pass<ConstantFolding>,
          FoldSettings::declared(),
          true,
          true};
}

}  // namespace reknit::engine
