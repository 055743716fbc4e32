// The part of the rule runner that changes many stretches of one join or split in a single firing,
// so that a list of n items with n runs costs n steps and not n squared.

#include <algorithm>

#include <boost/container/small_vector.hpp>

#include "engine/rewrite/rule_runner.h"

namespace reknit::engine {

/// If the gate declines a batch, its halves are tried, down to single matches from left to right.
[[gnu::noinline]] bool RuleRunner::fire_splices(const CompiledRule& rule, NodeId node) {
  const code::Splice& splice = rule.code().splice;
  boost::container::small_vector<std::pair<std::size_t, std::size_t>, 8> batches = {
      {0, rewriter_.fuel()}};
  while (!batches.empty() && !has_wasted_enough()) {
    const std::size_t first = batches.back().first;
    const std::size_t count = stage_stretches(rule, node, first, batches.back().second);
    batches.pop_back();
    if (count == 0) continue;

    bool built = !stretches_.empty();
    if (built) {
      const Frame host{rule.image(), host_registers_.data()};
      host[splice.items] = splice_into(host[splice.list].items(), &Stretch::items);
      if (const Datum results = host[splice.host]; results.is_list())
        host[splice.targets] = splice_into(results.items(), &Stretch::targets);
      built = interpreter_.run(host, splice.finish).is_bound();
    }
    if (conclude(rule.rule(), built, stretches_.size())) return true;
    if (count == 1 || stretches_.empty()) continue;
    batches.emplace_back(first + (count / 2), first + count);
    batches.emplace_back(first, first + (count / 2));
  }
  return false;
}

/// Begins a firing with the matches numbered from `first` up to `last`, and returns how many there
/// are.
std::size_t RuleRunner::stage_stretches(const CompiledRule& rule, NodeId node, std::size_t first,
                                        std::size_t last) {
  stretches_.clear();
  std::size_t seen = 0;
  match(rule, node, [&] {
    if (seen == first) begin(rule.rule());
    if (seen++ >= first) {
      rewriter_.add_matched(matcher_.nodes());
      add_stretch(rule.code().splice);
    }
    return seen >= last;
  });
  // Matches that overlap an earlier one wait for the next visit.
  std::ranges::stable_sort(stretches_, {}, &Stretch::begin);
  std::size_t free_from = 0;
  std::erase_if(stretches_, [&](const Stretch& stretch) {
    if (stretch.begin < free_from) return true;
    free_from = std::max(stretch.end, stretch.begin + 1);
    return false;
  });
  return seen - std::min(seen, first);
}

void RuleRunner::add_stretch(const code::Splice& splice) {
  const Frame& slots = matcher_.frame();
  const Datum outcome = interpreter_.run(slots, splice.stretch);
  if (!outcome.is_list() || !std::ranges::all_of(outcome.items(), &Datum::is_list)) return;
  const auto part = [&](std::size_t i) { return outcome.items()[i].items(); };
  const Arguments whole = slots[splice.list].items();
  if (part(0).size() + part(1).size() > whole.size()) return;
  Stretch stretch{.begin = part(0).size(), .end = whole.size() - part(1).size(), .items = part(2)};
  if (slots[splice.host].is_list()) {
    if (part(3).size() != part(0).size() || part(4).size() != part(1).size()) return;
    stretch.targets = part(5);
  }
  const Arguments old_items = whole.subspan(stretch.begin, stretch.end - stretch.begin);
  if (stretch.targets.empty() && std::ranges::equal(stretch.items, old_items)) return;
  if (stretches_.empty())
    host_registers_.assign(slots.registers, slots.registers + splice.registers);
  stretches_.push_back(stretch);
}

Datum RuleRunner::splice_into(Arguments whole, Arguments Stretch::* part) {
  std::size_t length = whole.size();
  for (const Stretch& stretch : stretches_)
    length = length + (stretch.*part).size() - (stretch.end - stretch.begin);
  const std::span<Datum> items = workspace_.arena().allocate<Datum>(length);
  auto out = items.begin();
  std::size_t kept_from = 0;
  for (const Stretch& stretch : stretches_) {
    out = std::ranges::copy(whole.subspan(kept_from, stretch.begin - kept_from), out).out;
    out = std::ranges::copy(stretch.*part, out).out;
    kept_from = stretch.end;
  }
  std::ranges::copy(whole.subspan(kept_from), out);
  return Datum::list(items);
}

}  // namespace reknit::engine
