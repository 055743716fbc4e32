#include "engine/passes/fold/budget.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include <boost/pending/disjoint_sets.hpp>

namespace reknit::engine {
namespace {

constexpr std::int64_t kMostBytes = std::int64_t{1} << 60;

std::int64_t capped_sum(std::int64_t a, std::int64_t b) { return std::min(a + b, kMostBytes); }

}  // namespace

std::int64_t dense_bytes(const Type& type) {
  if (!type.is_tensor() || !type.is_static()) return 0;
  std::int64_t bytes = element_size(type.dtype);
  for (const Size size : type.sizes) {
    if (__builtin_mul_overflow(bytes, size.value(), &bytes) || bytes > kMostBytes)
      bytes = kMostBytes;
  }
  return bytes;
}

Budget::Budget(Rewriter& rewriter, const ConstantNodes& constants, Cut& cut,
               std::int64_t small_bytes)
    : constants_(constants),
      graph_(constants.graph()),
      cut_(cut),
      small_bytes_(small_bytes),
      limits_(rewriter.limits()) {
  SparseTable<ValueId, bool> is_listed;
  for (const ValueId input : constants.inputs()) {
    if (constants.state_behind(input) != input || is_listed.at(input)) continue;
    Weight weight{static_cast<std::int64_t>(constants.program().state_of(input)->blob->size())};
    weight.first_holder = graph_.producer(input);
    for (const ValueId holder : rewriter.constants().holders(input)) {
      ++weight.holders;
      weight.stays |= !constants.contains(holder);
      is_listed[holder] = true;
      places_[holder] = static_cast<std::uint32_t>(weights_.size());
    }
    weights_.push_back(weight);
  }
}

bool Budget::is_small(ValueId value) const {
  return dense_bytes(graph_.type(value)) <= small_bytes_;
}

bool Budget::repeats_tied_weight(ValueId value) const {
  const ValueId storage = constants_.aliases().storage_of(value);
  if (!constants_.state_behind(storage)) return false;
  const Weight& weight = weight_of(storage);
  return weight.holders > 1 && weight.stays && dense_bytes(graph_.type(value)) >= weight.bytes;
}

void Budget::enforce() {
  // Giving up one result at a time saves the most, but may take as many rounds as there are
  // results.
  constexpr int kPatientRounds = 16;
  for (int round = 0;; ++round) {
    find_staying_weights();
    if (!keep_hopeless() && !keep_unpaid(round >= kPatientRounds)) return;
  }
}

void Budget::find_staying_weights() {
  const std::unordered_set<NodeId> entered(constants_.entered_calls().begin(),
                                           constants_.entered_calls().end());
  // What a subgraph does with an operand shows at its own input. A predicate is no operand.
  const auto reads = [&](UseId use) {
    const NodeId user = graph_.user(use);
    return entered.contains(user) ? graph_.use(use).argument == &graph_.arguments(user).front()
                                  : !cut_.goes(user);
  };
  for (const ValueId input : constants_.inputs()) {
    if (std::ranges::any_of(graph_.uses(input), reads))
      weights_[places_.at(constants_.state_behind(input))].stays = true;
  }
}

/// Gives up the results that are larger than all the weights they come from.
bool Budget::keep_hopeless() {
  SparseTable<NodeId, std::int64_t> upstream;  // At most: a diamond counts twice.
  for (const ValueId input : constants_.inputs()) {
    if (is_freed(input)) upstream[graph_.producer(input)] = weight_of(input).bytes;
  }
  const auto add_upstream = [&](NodeId node, NodeId source) {
    upstream[node] = capped_sum(upstream[node], upstream[source]);
  };
  for (const NodeId node : constants_.candidates()) {
    if (!cut_.goes(node)) continue;
    for (const Use& operand : graph_.operands(node))
      add_upstream(node, graph_.producer(operand.value().id()));
  }

  bool moved = false;
  for (const NodeId node : constants_.candidates() | std::views::reverse) {
    for (const Datum& result : graph_.results(node)) {
      const ValueId value = result.id();
      if (!cut_.is_edge(value)) continue;
      // What is written into a temporary does not show among the operands of its views.
      const bool hopeless = !is_small(value) && dense_bytes(result.type()) > upstream[node] &&
                            constants_.temporary_of(value) == nullptr;
      const bool tied = repeats_tied_weight(value);
      if (tied || hopeless)
        cut_.keep(node, tied ? NotFoldedReason::Tied : NotFoldedReason::TooLarge);
      moved |= tied || hopeless;
    }
  }
  return moved;
}

/// For each node, a number that it shares with the connected calls that go and the weights that
/// they free. A small value with several users, such as a scale, connects nothing.
SparseTable<NodeId, std::size_t> Budget::find_regions() const {
  std::vector<NodeId> nodes = constants_.candidates();
  for (const Weight& weight : weights_) nodes.push_back(weight.first_holder);
  SparseTable<NodeId, std::size_t> numbers;
  for (std::size_t i = 0; i < nodes.size(); ++i) numbers[nodes[i]] = i;
  boost::disjoint_sets_with_storage<> regions(nodes.size());
  for (const NodeId node : constants_.candidates()) {
    if (!cut_.goes(node)) continue;
    for (const Use& operand : graph_.operands(node)) {
      const ValueId value = operand.value().id();
      const NodeId source = graph_.producer(value);
      if (constants_.state_behind(value)) {
        const Weight& weight = weight_of(value);
        if (!weight.stays && (weight.bytes > small_bytes_ || graph_.use_count(source) == 1))
          regions.union_set(numbers.at(node), numbers.at(weight.first_holder));
      } else if (cut_.goes(source) && (!is_small(value) || graph_.use_count(source) == 1)) {
        regions.union_set(numbers.at(node), numbers.at(source));
      }
    }
  }

  for (std::size_t i = 0; i < nodes.size(); ++i) numbers[nodes[i]] = regions.find_set(i);
  return numbers;
}

/// Settles the account of each region, and where it is short gives up its largest results, or `all`
/// that are not small.
bool Budget::keep_unpaid(bool all) {
  const std::vector<ValueId> edge = cut_.edge();
  std::vector<ValueId> large = edge;
  // Two branches may each take the same view of a weight, which is stored once.
  std::set<std::pair<ValueId, const Type*>> views;
  std::erase_if(large, [&](ValueId value) {
    const ValueId weight = constants_.state_behind(constants_.aliases().storage_of(value));
    return is_small(value) || (weight && !views.emplace(weight, &graph_.type(value)).second);
  });
  if (large.empty()) return false;

  const SparseTable<NodeId, std::size_t> regions = find_regions();
  struct Account {
    std::int64_t freed = 0;
    std::int64_t added = 0;
    std::int64_t largest = 0;
  };
  std::unordered_map<std::size_t, Account> accounts;
  const auto account_of = [&](NodeId node) -> Account& { return accounts[regions.at(node)]; };
  for (const Weight& weight : weights_) {
    if (!weight.stays) account_of(weight.first_holder).freed += weight.bytes;
  }
  for (const ValueId value : large) {
    Account& account = account_of(graph_.producer(value));
    account.added = capped_sum(account.added, dense_bytes(graph_.type(value)));
    account.largest = std::max(account.largest, dense_bytes(graph_.type(value)));
  }

  const auto is_unpaid = [&](ValueId value) {
    if (!cut_.is_edge(value) || is_small(value)) return false;
    const Account& account = account_of(graph_.producer(value));
    return account.added > account.freed &&
           (all || dense_bytes(graph_.type(value)) >= account.largest);
  };
  // What comes to be on the edge gets an account of its own, unless patience has run out.
  const std::unordered_set<ValueId> counted(edge.begin(), edge.end());
  bool moved = false;
  for (const NodeId node : constants_.candidates() | std::views::reverse) {
    for (const Datum& result : graph_.results(node)) {
      if (!(all || counted.contains(result.id())) || !is_unpaid(result.id())) continue;
      cut_.keep(node, NotFoldedReason::TooLarge);
      if (all) limits_.note("fold", "on the rounds in which large results are weighed", node);
      moved = true;
    }
  }
  return moved;
}

}  // namespace reknit::engine
