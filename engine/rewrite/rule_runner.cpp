#include "engine/rewrite/rule_runner.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/definitions/stager.h"
#include "engine/match/plan_assembler.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

/// If it is approximate, what was computed from the old constant may no longer be exact.
bool has_made_constant(Rewriter& rewriter) {
  return std::ranges::any_of(rewriter.firing().replacements, [&](const Replacement& each) {
    return each.new_value.is_value() && rewriter.constants().is_constant(each.new_value.id());
  });
}

}  // namespace

RuleRunner::RuleRunner(Rewriter& rewriter)
    : rewriter_(rewriter),
      interpreter_(rewriter.program(), *this, workspace_),
      matcher_(rewriter.graph(), rewriter.users(), interpreter_, workspace_),
      graph_size_(rewriter.graph().use_capacity() + rewriter.graph().value_capacity()) {}

bool RuleRunner::match(const CompiledRule& rule, NodeId node, Matcher::Accept accept) {
  try {
    return matcher_.match(rule, node, accept);
  } catch (const WorkLimitExceeded&) {
    throw Error(fmt::format("{}: the rule `{}` does too much work at {}",
                            rule.rule().place.describe(), rule.rule().name,
                            label_of(node, rewriter_.graph())));
  }
}

bool RuleRunner::fire(const CompiledRule& rule, NodeId node) {
  wasted_ = 0;
  declines_ = 0;
  found_stored_ = false;
  doubts_.clear();
  consulted_.clear();
  const bool is_splice = rule.code().splice.host != code::kNoRegister;
  if (is_splice ? fire_splices(rule, node) : fire_one(rule, node)) return true;
  if (!matcher_.limit().empty()) rewriter_.limits().note(rule.rule().name, matcher_.limit(), node);
  if (has_wasted_enough()) [[unlikely]]
    give_up(rule.rule(), node);
  return false;
}

[[gnu::noinline]] void RuleRunner::give_up(const dsl::Rule& rule, NodeId node) {
  rewriter_.limits().note(rule.name, "on the matches that are declined at one call", node);
  rewriter_.users().update({}, {});  // So that the next search tries others.
  has_given_up_ = true;
}

bool RuleRunner::fire_one(const CompiledRule& rule, NodeId node) {
  bool fired = false;
  match(rule, node, [&] {
    begin(rule.rule());
    rewriter_.add_matched(matcher_.nodes());
    const bool built = interpreter_.run(matcher_.frame(), rule.code().rewrite).is_bound();
    fired = conclude(rule.rule(), built, 1);
    if (!fired && ++declines_ > kFreeDeclines && spare_declines_ > 0) --spare_declines_;
    return fired || has_wasted_enough();
  });
  return fired;
}

/// Many candidates may each rebuild a wide node, or be a partner for each of the others, only to be
/// declined.
bool RuleRunner::has_wasted_enough() const {
  constexpr std::size_t kBaseAllowance = std::size_t{1} << 20U;
  return wasted_ > kBaseAllowance + (4 * graph_size_) ||
         (declines_ > kFreeDeclines && spare_declines_ == 0);
}

void RuleRunner::begin(const dsl::Rule& rule) {
  const dsl::Decorators& decorators = rule.decorators;
  is_building_ = true;
  if (decorators.lowering) constant_values_.forget_nodes();
  rewriter_.begin({.rule = &rule,
                   .cheaper = decorators.cheaper,
                   .lowering = decorators.lowering,
                   .leaves_core = decorators.leaves_core || decorators.lowering,
                   .once = decorators.once,
                   .expects_folding = found_stored_});
}

bool RuleRunner::conclude(const dsl::Rule& rule, bool built, std::size_t count) {
  const Graph::Checkpoint start = rewriter_.firing().start;
  const Graph::Checkpoint end = rewriter_.graph().checkpoint();
  const Decline decline = built ? rewriter_.commit(rule.name, count) : rewriter_.abandon();
  is_building_ = false;
  if (!decline) {
    if (!consulted_.empty()) note_consulted();
    if (rule.decorators.approx && has_made_constant(rewriter_)) constant_values_.forget_nodes();
    if (!rewriter_.declines().empty()) [[unlikely]]
      rewriter_.declines().forget(rule, rewriter_.firing().matched.front());
    return true;
  }
  wasted_ += (end.uses - start.uses) + (end.values - start.values);
  if (!rule.shipped)
    rewriter_.declines().note(rule, rewriter_.firing().matched.front(), decline, rewriter_.graph());
  note_decline(decline);
  return false;
}

[[gnu::noinline]] void RuleRunner::note_consulted() {
  rewriter_.decisive_state().insert(consulted_.begin(), consulted_.end());
}

/// What most often lifts a decline is a change in the call that objects, or in the match's users.
[[gnu::noinline]] void RuleRunner::note_decline(const Decline& decline) {
  if (observer_ != nullptr) (*observer_)(decline);
  if (decline.is_local()) return;
  const Graph& graph = rewriter_.graph();
  const Firing& firing = rewriter_.firing();
  if (!watch_views_up_to(decline)) note_doubt();
  if (decline.node && !firing.is_new(decline.node)) reads().calls.push_back(decline.node);
  for (const NodeId node : firing.matched) {
    if (graph.has_one_result(node)) reads().values.push_back(graph.result(node).id());
  }
}

/// If a `view` nearby cannot take the new strides, no analysis will change that, but only an edit
/// of the calls that lead to it. Returns whether that is the case, and those are watched.
bool RuleRunner::watch_views_up_to(const Decline& decline) {
  constexpr int kFarthest = 4;
  const Graph& graph = rewriter_.graph();
  const Firing& firing = rewriter_.firing();
  if (decline.reason != Decline::Reason::Layout || firing.is_new(decline.node) ||
      !graph.op(decline.node).is(Trait::StrictView))
    return false;
  // Who needs unknown strides is an analysis' answer.
  for (const NodeId matched : firing.matched) {
    for (const Use& operand : graph.operands(matched)) {
      if (!operand.value().type().strides_are_sure()) return false;
    }
  }
  NodeId node = decline.node;
  for (int step = 0; step < kFarthest && graph.operands(node).size() == 1; ++step) {
    const Datum& viewed = graph.operands(node).front().value();
    const unsigned facts = rewriter_.aliases().facts(viewed.id());
    if (!viewed.type().strides_are_sure() || (facts & ~unsigned{AliasAnalysis::kPassed}) != 0)
      break;
    node = graph.producer(viewed.id());
    if (std::ranges::count(firing.matched, node) != 0) return true;
    reads().calls.push_back(node);
  }
  return false;
}

/// An attempt has few: beyond those, it is cheaper to repeat it than to ask about each.
void RuleRunner::note_doubt(ValueId varying) {
  constexpr std::size_t kMostDoubts = 4;
  const Graph& graph = rewriter_.graph();
  if (doubts_.size() >= kMostDoubts || (varying && !graph.is_live(graph.producer(varying))))
    varying = {};
  if (std::ranges::find(doubts_, varying) == doubts_.end()) doubts_.push_back(varying);
}

/// The analyses err towards no, so only that answer is in doubt.
bool RuleRunner::is_constant(ValueId value) {
  const bool constant = rewriter_.constants().is_constant(value);
  if (!constant) note_doubt(value);
  return constant;
}

bool RuleRunner::is_stored(ValueId value) {
  const bool stored = rewriter_.constants().is_stored(value);
  // Only an input can become so without being replaced.
  if (!stored && !rewriter_.graph().is_call(rewriter_.graph().producer(value))) note_doubt();
  found_stored_ |= stored;
  return stored;
}

Datum RuleRunner::emit(const Op& op, Arguments arguments, const Datum& replaced) {
  if (stager_ == nullptr) [[likely]]
    return rewriter_.builder().call(op, arguments, replaced);
  const Datum outcome = stager_->emit(op, arguments, replaced);
  if (!outcome.is_bound()) workspace_.refusal() = stager_->refusal();
  return outcome;
}

Datum RuleRunner::value_of(FunctionRef<Datum()> build) {
  Graph& graph = rewriter_.program().graph;
  Stager stager(rewriter_.program(), rewriter_.definitions());
  Stager* const outer = std::exchange(stager_, &stager);
  const auto restore = [&, before = graph.checkpoint()](RuleRunner* /*self*/) {
    stager_ = outer;
    graph.roll_back(before);
  };
  const std::unique_ptr<RuleRunner, decltype(restore)> guard(this, restore);
  const Datum constant = build();
  const Datum value =
      constant.is_bound() ? constant_values_.of(constant, workspace_, consulted_) : constant;
  if (!value.is_bound()) note_doubt();
  return value;
}

Datum RuleRunner::matches(const Frame& frame, std::uint32_t probe, Arguments parameters) {
  const std::size_t known = matcher_.nodes().size();
  const Graph& graph = rewriter_.graph();
  bool is_staged = false;
  for_each_leaf(parameters.first(1), [&](const Datum& leaf) {
    is_staged |= leaf.is_value() && !graph.is_live(graph.producer(leaf.id()));
  });
  if (is_staged) {
    workspace_.refusal() = "`matches` sees only the values that are in the graph already";
    return Datum::unbound();
  }
  const bool fits = matcher_.fits_probe(frame, frame.image.at<code::Probe>(probe), parameters);
  if (is_building_) rewriter_.add_matched(matcher_.nodes().subspan(known));
  return Datum::boolean(fits);
}

Codegen::ProbeCompiler RuleRunner::probe_compiler() const { return assemble_probe; }

bool RuleRunner::replace(const Datum& old_values, const Datum& new_values) {
  return rewriter_.replace(old_values, new_values);
}

bool RuleRunner::erase(NodeId assertion) {
  rewriter_.delete_assertion(assertion);
  return true;
}

bool RuleRunner::tag(ValueId value, std::string_view key, const Datum& tag) {
  if (!is_detached(tag)) return false;
  rewriter_.tag(value, key, tag);
  return true;
}

}  // namespace reknit::engine
