#include "engine/tools/check/corpus.h"

#include <algorithm>

#include "engine/support/hash.h"
#include "engine/tools/check/hints.h"

namespace reknit::engine::check {
namespace {

enum Aspect : std::uint8_t { kOp, kRoute, kInput, kRanks, kJoin, kDynamic };

constexpr std::size_t kMany = 4;  // Greater counts are not told apart.

/// The number of dimensions along which elements can be out of order.
std::size_t spread_of(const Datum& value) {
  if (!value.is_tensor()) return 0;
  const auto count = std::ranges::count_if(value.type().sizes, [](Size size) { return size != 1; });
  return std::min(static_cast<std::size_t>(count), kMany);
}

/// Tells apart the branches of a rewrite, but not long lists from longer ones.
std::uint64_t route_through(const std::vector<const Op*>& ops) {
  std::multiset<std::uint64_t> ids;
  for (const Op* op : ops) {
    if (ids.count(op->id) < 2) ids.insert(op->id);
  }
  std::uint64_t hash = kRoute;
  for (const std::uint64_t id : ids) hash = mix(hash, id);
  return hash;
}

/// How many operands a join has, and how many sizes they come in.
std::uint64_t variety_of(Arguments operands) {
  std::set<std::int64_t> sizes;
  for (const Datum& operand : operands) sizes.insert(element_count(operand.type()));
  return mix(mix(kJoin, std::min(operands.size(), kMany)), std::min(sizes.size(), kMany));
}

std::vector<std::uint64_t> traits_of(const Graph& graph, const Outcome& outcome) {
  const auto kind = static_cast<std::uint64_t>(outcome.kind);
  // Few guards hold for dynamic sizes, so those must not displace the others.
  if (has_dynamic_input(graph)) return {mix(kDynamic, kind)};
  std::vector<std::uint64_t> traits;
  std::size_t input_spread = 0;
  for (const ValueId input : graph.block(Graph::kMain).inputs) {
    const std::size_t spread = spread_of(graph.value(input));
    input_spread = std::max(input_spread, spread);
    const std::size_t position = std::min(traits.size(), kMany);
    traits.push_back(
        mix(mix(mix(kInput, position), std::min(graph.type(input).rank(), kMany)), spread));
  }
  std::size_t last_spread = 0;
  for (const NodeId node : graph.nodes(Graph::kMain)) {
    if (!graph.is_call(node) || graph.results(node).empty()) continue;
    last_spread = spread_of(graph.result(node));
    const Op& op = graph.op(node);
    const Arguments arguments = graph.arguments(node);
    traits.push_back(mix(kOp, op.id));
    if (op.is(Trait::Join)) {
      traits.push_back(mix(mix(variety_of(arguments.front().items()), input_spread), last_spread));
    } else if (!arguments.empty()) {
      traits.push_back(mix(mix(kRanks, spread_of(arguments.front())), last_spread));
    }
  }
  traits.push_back(mix(route_through(outcome.new_ops), last_spread));
  // A match that is declined for its type is often one step from a match that is wrong.
  for (std::uint64_t& trait : traits) trait = mix(trait, kind);
  return traits;
}

}  // namespace

void Corpus::add(const Graph& graph, const Outcome& outcome, const Recipe& recipe, Random& random) {
  for (const std::uint64_t trait : traits_of(graph, outcome)) {
    const auto [position, is_new] = positions_.try_emplace(trait, all_.size());
    if (is_new) all_.emplace_back();
    CorpusEntry& entry = all_[position->second];
    if (is_new || random.one_in(3)) entry.recipe = recipe;
    ++entry.attention;
  }
  if (has_dynamic_input(graph)) return;
  const std::uint64_t route = route_through(outcome.new_ops);
  if (outcome.kind == Outcome::Kind::Agreed) {
    confirmed_.insert(route);
    suspects_.erase(route);
  } else if (outcome.other_type && !has_empty_tensor(graph) && !confirmed_.contains(route)) {
    suspects_[route] = recipe;
  }
}

const Recipe& Corpus::draw(Random& random) {
  if (!suspects_.empty() && random.one_in(3)) {
    const auto position = static_cast<std::ptrdiff_t>(random.below(suspects_.size()));
    return std::next(suspects_.begin(), position)->second;
  }
  constexpr int kRivals = 2;
  CorpusEntry* rarest = &all_[random.below(all_.size())];
  for (int i = 0; i < kRivals; ++i) {
    CorpusEntry& rival = all_[random.below(all_.size())];
    if (rival.attention < rarest->attention) rarest = &rival;
  }
  ++rarest->attention;
  return rarest->recipe;
}

std::vector<Recipe> Corpus::sample(std::size_t count) const {
  count = std::min(count, all_.size());
  std::vector<Recipe> recipes(count);
  for (std::size_t i = 0; i < count; ++i) recipes[i] = all_[i * all_.size() / count].recipe;
  return recipes;
}

}  // namespace reknit::engine::check
