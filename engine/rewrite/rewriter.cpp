#include "engine/rewrite/rewriter.h"

#include <algorithm>
#include <ranges>

#include "engine/ops/effects.h"

namespace reknit::engine {

Rewriter::Rewriter(Program& program, const Options& options)
    : program_(program),
      graph_(program.graph),
      aliases_(program),
      demand_(graph_, aliases_),
      constants_(program, aliases_, options.constants),
      definitions_(*options.definitions),
      builder_(program, aliases_, firing_, definitions_, options.fake_kernels),
      gate_(program, {aliases_, demand_, constants_}, firing_, builder_, options.gate),
      fuel_(options.fuel),
      dry_run_(options.dry_run) {}

Rewriter::Measurement::Measurement(Rewriter& rewriter, Tally* tally, std::size_t attempts)
    : rewriter_(rewriter) {
  if (tally == nullptr) return;
  rewriter.tally_ = tally;
  tally->attempts += attempts;
  start_ = Tally::Clock::now();
}

Rewriter::Measurement::~Measurement() {
  if (Tally* tally = std::exchange(rewriter_.tally_, nullptr))
    tally->time += Tally::Clock::now() - start_;
}

void Rewriter::refresh() {
  if (std::exchange(analyzed_revision_, revision_) != revision_) analyze();
}

void Rewriter::analyze() {
  aliases_.analyze();
  demand_.forget();
  constants_.forget();
  gate_.forget();
}

void Rewriter::begin(const Firing::Policy& policy) {
  firing_.policy = policy;
  firing_.start = graph_.checkpoint();
  firing_.matched.clear();
  firing_.replacements.clear();
  firing_.deleted.clear();
  firing_.tags.clear();
  firing_.decline.reason = Decline::Reason::None;
  firing_.limit = {};
  firing_.has_open_strides = false;
  changes_.clear();
  builder_.reset();
  if (policy.structural) graph_.set_undo_log(&undo_log_);
}

void Rewriter::add_matched(std::span<const NodeId> nodes) {
  for (const NodeId node : nodes) {
    if (firing_.matched.empty() || firing_.matched.back() != node) firing_.matched.push_back(node);
  }
}

bool Rewriter::replace(const Datum& old_values, const Datum& new_values) {
  if (old_values.is_value() && new_values.is_value()) {
    firing_.replacements.push_back({old_values, new_values});
    return true;
  }
  if (old_values.is_list() && new_values.is_list() &&
      old_values.items().size() == new_values.items().size()) {
    return std::ranges::equal(old_values.items(), new_values.items(),
                              [&](const Datum& a, const Datum& b) { return replace(a, b); });
  }
  // Lists may be gone by the time that the reason is worded, which needs only their lengths.
  firing_.decline = {
      .reason = Decline::Reason::NotAValue, .old_value = old_values, .new_value = new_values};
  return false;
}

void Rewriter::tag(ValueId value, std::string_view key, const Datum& tag) {
  std::erase_if(firing_.tags, [&](const Tagging& t) { return t.value == value && t.key == key; });
  const Datum* current = program_.tag_of(value, key);
  if (current == nullptr || *current != tag) firing_.tags.push_back({value, std::string(key), tag});
}

void Rewriter::close_log() {
  graph_.set_undo_log(nullptr);
  firing_.policy.structural = false;
}

[[gnu::noinline]] Decline Rewriter::abandon() {
  const bool is_counted = tally_ != nullptr && !firing_.policy.structural;
  const Decline decline = drop();
  if (is_counted) ++tally_->declines[summary_of(decline.reason)];
  if (!firing_.limit.empty() && firing_.policy.rule != nullptr)
    limits_.note(firing_.policy.rule->name, firing_.limit, firing_.matched.front());
  return decline;
}

[[gnu::noinline]] Decline Rewriter::drop() {
  if (firing_.policy.structural) {
    close_log();
    news_.clear();
    orphans_.clear();
    const UndoLog steps = std::exchange(undo_log_, {});
    for (const auto& step : steps | std::views::reverse) step();
    if (!steps.empty()) analyze();
  } else {
    graph_.roll_back(firing_.start);
  }
  if (!firing_.decline) firing_.decline = gate_.check_match_facts();
  return firing_.decline ? firing_.decline : Decline{.reason = Decline::Reason::NoAnswer};
}

Decline Rewriter::commit(std::string_view name, std::size_t count) {
  if (fuel_ < count) {
    firing_.decline = {.reason = Decline::Reason::OutOfFuel};
    return abandon();
  }
  try {
    firing_.decline.reason = Decline::Reason::None;
    if (firing_.policy.once) [[unlikely]]
      firing_.decline = once_.check(firing_);
    if (!firing_.policy.structural && !firing_.decline) {
      if (const Decline decline = gate_.decide()) firing_.decline = decline;
    }
  } catch (const SizeError&) {
    firing_.decline = {.reason = Decline::Reason::NoAnswer};
  }
  // Each of several firings gets a verdict of its own later.
  if (firing_.decline) return count > 1 ? drop() : abandon();
  if (dry_run_) return drop(), Decline();
  firing_.policy.structural ? publish() : apply();
  finish(name, count);
  return {};
}

/// The steps of a structural edit have been made already.
[[gnu::noinline]] void Rewriter::publish() {
  erase_orphans();
  close_log();
  undo_log_.clear();
  firing_.start = graph_.checkpoint();  // A listener may throw, and nothing is left to abandon.
  for (const auto& tell : std::exchange(news_, {})) notify(tell);
}

void Rewriter::apply() {
  const NodeId position = gate_.position();
  const OriginId origin = graph_.origin(
      firing_.replacements.empty() ? position
                                   : graph_.producer(firing_.replacements.front().old_value.id()));
  // Staged nodes count as no use, so one that reads a replaced value goes on reading it.
  for (const NodeId node : gate_.added()) aliases_.placed(node);
  if (firing_.policy.lowering) gate_.form().note_lowering();
  if (firing_.policy.once) once_.note(firing_, gate_.added());
  for (const Replacement& replacement : firing_.replacements) {
    const auto& [old_value, new_value] = replacement;
    if (firing_.replacements.size() == 1 && firing_.is_new(new_value.id()) &&
        new_value.is_tensor()) {
      aliases_.replacing_by_new(old_value.id(), new_value.id(), gate_.added());
    } else if (new_value.is_tensor()) {
      aliases_.replacing(old_value.id(), new_value.id());
    }
    if (firing_.is_new(new_value.id())) inherit(replacement);
    redirect(replacement);
  }
  for (const NodeId node : gate_.added()) graph_.place(node, position, origin);
  if (!program_.pins.empty() && !firing_.policy.is_users()) pin_conversions();
  if (!gate_.postponed().empty()) postpone(gate_.postponed(), position);
  if (!gate_.layout().is_idle()) retype(gate_.layout());
  for (const NodeId node : gate_.added()) announce(node);
  for (const Tagging& tagging : firing_.tags) apply(tagging);
  for (const NodeId node : firing_.deleted) {
    if (graph_.is_live(node)) erase(node);
  }
  if (!firing_.replacements.empty()) orphan_unused_matches();
  erase_orphans(gate_.dropped_writers());
}

[[gnu::noinline]] void Rewriter::pin_conversions() {
  for (const NodeId node : gate_.added()) {
    if (graph_.op(node).is(Trait::Converts) && graph_.arguments(node)[1].is_tensor())
      program_.pins.emplace(node, Pin::Converts);
  }
}

/// The gate counts on the unused nodes of the match going, even those that were unused before.
inline void Rewriter::orphan_unused_matches() {
  for (const NodeId node : firing_.matched) {
    if (graph_.use_count(node) == 0 && (orphans_.empty() || orphans_.back() != node))
      orphans_.push_back(node);
  }
}

[[gnu::noinline]] void Rewriter::postpone(std::span<const NodeId> readers, NodeId position) {
  for (const NodeId node : readers) {
    changes_.postponed.emplace_back(node, graph_.next(node));
    graph_.move(node, position);
  }
}

void Rewriter::announce(NodeId placed) {
  demand_.placed(placed);
  changes_.placed.push_back(placed);
  notify([placed](RewriteListener& listener) { listener.placed(placed); });
}

void Rewriter::redirect(const Replacement& replacement) {
  const auto& [old_value, new_value] = replacement;
  notify([replacement](RewriteListener& listener) { listener.replacing(replacement); });
  demand_.replacing(old_value.id(), new_value.id());
  changes_.replaced.push_back(old_value.id());
  for (const UseId use : graph_.uses(old_value.id())) changes_.rewired.push_back(use);
  graph_.replace_uses(old_value.id(), new_value);
  orphans_.push_back(graph_.producer(old_value.id()));
}

[[gnu::noinline]] void Rewriter::retype(const LayoutCheck& layout) {
  for (const auto& [value, type] : layout.retypings()) {
    graph_.retype(value, type);
    changes_.relabeled.push_back(value);
  }
  // From the last, so that no view is handed down twice.
  std::for_each(layout.open_views().rbegin(), layout.open_views().rend(),
                [&](NodeId node) { aliases_.may_view(node); });
}

[[gnu::noinline]] void Rewriter::apply(const Tagging& tagging) {
  const auto& [value, key, tag] = tagging;
  for (RewriteListener* listener : listeners_) listener->tagged(tagging);
  program_.tags[value][key] = program_.own(tag);
  changes_.relabeled.push_back(value);
}

void Rewriter::inherit(const Replacement& replacement) {
  const ValueId old_value = replacement.old_value.id();
  const ValueId new_value = replacement.new_value.id();
  // Names tell of ops, and would mislead on another; but those of outputs are part of the
  // signature.
  const std::string_view name = graph_.name(old_value);
  if (!name.empty() && graph_.name(new_value).empty() &&
      (&graph_.op(graph_.producer(old_value)) == &graph_.op(graph_.producer(new_value)) ||
       is_output(graph_, old_value))) {
    graph_.set_name(new_value, name);
  }
  if (program_.tags.empty()) return;
  const auto tags = program_.tags.find(old_value);
  if (tags == program_.tags.end()) return;
  // They speak of the call that the rule has made, and not of a copy behind it.
  const auto* copied =
      std::ranges::find(gate_.copied(), replacement.old_value, &Replacement::old_value);
  const bool is_behind = copied != gate_.copied().end() && firing_.is_new(copied->new_value.id());
  program_.tags[is_behind ? copied->new_value.id() : new_value] = Tags(tags->second);
}

bool Rewriter::is_dead(NodeId node, std::span<const NodeId> dropped_writers) const {
  if (graph_.use_count(node) != 0 || !graph_.is_live(node) || !graph_.is_call(node)) return false;
  return is_pure(graph_.op(node), graph_.arguments(node)) ||
         std::ranges::count(dropped_writers, node) != 0;
}

void Rewriter::erase(NodeId node) {
  notify([node](RewriteListener& listener) { listener.erasing(node); });
  aliases_.erasing(node);
  graph_.erase(node);
  changes_.erased.push_back(node);
  for (const Use& operand : graph_.operands(node)) {
    const NodeId producer = graph_.producer(operand.value().id());
    if (graph_.use_count(producer) == 0) orphans_.push_back(producer);
  }
}

[[gnu::flatten]] void Rewriter::erase_orphans(std::span<const NodeId> dropped_writers) {
  while (!orphans_.empty()) {
    const NodeId node = orphans_.pop_back();
    if (is_dead(node, dropped_writers)) erase(node);
  }
}

bool Rewriter::erase_if_dead(NodeId node, std::string_view name) {
  if (fuel_ == 0 || !is_dead(node)) return false;
  changes_.clear();
  erase(node);
  erase_orphans();
  finish(name, 1);
  return true;
}

void Rewriter::finish(std::string_view name, std::size_t count) {
  fuel_ -= count;
  ++revision_;
  if (tally_ != nullptr) tally_->firings += count;
  constants_.update(changes_.placed, changes_.rewired);
  gate_.form().update(changes_);
  if (!users_.empty()) users_.update(changes_.placed, changes_.rewired);
  for (RewriteListener* listener : listeners_) {
    if (!name.empty()) listener->fired(name, count);
  }
  changes_.name = name;
  changes_.count = count;
  for (ChangeObserver* observer : observers_) observer->changed(changes_);
}

}  // namespace reknit::engine
