// The part of the rule index that grows its tree.
#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "engine/match/rule_index.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

class RuleIndex::Builder {
 public:
  /// A key on its way down the tree.
  struct Entry {
    std::uint64_t group = 0;  // What the entries at hand are being told apart by.
    std::span<const code::Test> tests;
    std::uint64_t passed = 0;  // A bit for each test that a fork above has made.
    std::uint32_t rule = 0;
    std::uint32_t chosen = 0;  // The test for the next fork.

    const code::Test& test() const { return tests[chosen]; }
    bool is_open(std::size_t position) const { return (passed >> position & 1U) == 0; }
  };
  using Entries = std::span<Entry>;

  explicit Builder(RuleIndex& index) : index_(index) {}

  /// Calls `visit` on each stretch of equal `group`.
  static void for_each_group(Entries entries, const auto& visit) {
    std::ranges::sort(entries, {}, [](const Entry& e) { return std::pair(e.group, e.rule); });
    while (!entries.empty()) {
      const std::uint64_t group = entries.front().group;
      const auto end =
          std::ranges::find_if(entries, [&](const Entry& e) { return e.group != group; });
      visit(group, Entries(entries.begin(), end));
      entries = {end, entries.end()};
    }
  }

  /// The spellings of one op, such as all the reshapes, have the same keys and share a tree.
  std::uint32_t grow_root(Entries entries) {
    std::uint64_t print = 0;
    for (const Entry& entry : entries) {
      std::uint64_t own = mix(0, entry.rule + 1);
      for (const code::Test& test : entry.tests) {
        own = mix(own, mix(test.probe, test.key));
        if (test.kind == code::Test::Kind::Between) {
          own = mix(mix(own, static_cast<std::uint64_t>(test.low)),
                    static_cast<std::uint64_t>(test.high));
        }
      }
      print += mix(own, own >> 32U);
    }
    const auto known = roots_.find(print);
    return known != roots_.end() ? known->second : roots_[print] = grow(entries, true);
  }

 private:
  static constexpr std::uint64_t kUntested = 0;
  /// Trying fewer costs less than a fork does.
  static constexpr std::size_t kWorthAFork = 4;

  std::uint32_t grow(Entries entries, bool is_root = false) {
    const auto branch = static_cast<std::uint32_t>(index_.branches_.size());
    index_.branches_.emplace_back();
    if (!is_root && are_few(entries)) {
      add_rules(branch, entries);
      return branch;
    }
    choose_tests(entries, is_root);
    for_each_group(entries, [&](std::uint64_t probe, Entries alike) {
      if (probe == kUntested) {
        add_rules(branch, alike);
      } else if (alike.front().test().kind == code::Test::Kind::Between) {
        fork_on_range(branch, alike);
      } else {
        fork_on_key(branch, alike);
      }
    });
    return branch;
  }

  void add_rules(std::uint32_t branch, Entries entries) {
    std::vector<std::uint32_t>& rules = index_.branches_[branch].rules;
    for (const Entry& entry : entries) {
      if (rules.empty() || rules.back() != entry.rule) rules.push_back(entry.rule);
    }
  }

  /// Whether they are of too few rules for a fork. They are in the order of those.
  static bool are_few(Entries entries) {
    std::size_t rules = 1;
    for (std::size_t i = 1; i < entries.size() && rules < kWorthAFork; ++i)
      rules += entries[i].rule != entries[i - 1].rule ? 1 : 0;
    return rules < kWorthAFork;
  }

  /// Each entry takes, of its open tests, the one that most others share. An op is the cheapest to
  /// test.
  void choose_tests(Entries entries, bool is_root) {
    const bool is_few = are_few(entries);
    if (!is_few) shares_ = {};
    for (const Entry& entry : is_few ? Entries() : entries) {
      for (std::size_t i = 0; i < entry.tests.size(); ++i)
        shares_[entry.tests[i].probe] += entry.is_open(i) ? 1 : 0;
    }
    for (Entry& entry : entries) {
      entry.group = kUntested;
      std::size_t most = 0;
      for (std::uint32_t i = 0; i < entry.tests.size(); ++i) {
        const code::Test& test = entry.tests[i];
        const std::size_t shares = is_few ? 1 : shares_[test.probe];
        // The op of an operand's producer is always worth a look, since it mostly ends the search.
        const bool is_worth =
            shares >= kWorthAFork || (is_root && test.kind == code::Test::Kind::Op);
        const std::size_t merit = (2 * shares) + (test.kind == code::Test::Kind::Op ? 1 : 0);
        if (!entry.is_open(i) || !is_worth || merit <= most) continue;
        most = merit;
        entry.chosen = i;
        entry.group = test.probe;
      }
    }
  }

  void fork_on_key(std::uint32_t branch, Entries entries) {
    Fork fork = {&entries.front().test(), entries.front().rule};
    for (Entry& entry : entries) {
      entry.group = entry.test().key;
      entry.passed |= std::uint64_t{1} << entry.chosen;
    }
    std::vector<Edge> edges;
    for_each_group(entries,
                   [&](std::uint64_t key, Entries alike) { edges.push_back({key, grow(alike)}); });
    fork.edges.resize(std::bit_ceil(4 * edges.size()));
    fork.mask = static_cast<std::uint32_t>(fork.edges.size() - 1);
    for (const Edge& edge : edges) fork.edges[fork.slot_of(edge.key)] = edge;
    index_.branches_[branch].forks.push_back(std::move(fork));
  }

  /// The integers that the tests of one probe allow, given what the forks above have shown.
  static std::pair<std::int64_t, std::int64_t> range_of(const Entry& entry) {
    std::pair range(std::numeric_limits<std::int64_t>::min(),
                    std::numeric_limits<std::int64_t>::max());
    for (std::size_t i = 0; i < entry.tests.size(); ++i) {
      const code::Test& test = entry.tests[i];
      if (entry.is_open(i) && test.probe == entry.test().probe)
        range = {std::max(range.first, test.low), std::min(range.second, test.high)};
    }
    return range;
  }

  /// Halves the entries at the middle one of their bounds, and again those that lie across it.
  void fork_on_range(std::uint32_t branch, Entries entries) {
    constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
    entries = std::ranges::partition(entries, [](const Entry& entry) {
      return range_of(entry).first > range_of(entry).second;  // No integer passes them.
    });
    while (!entries.empty()) {
      std::vector<std::int64_t> bounds;
      bounds.reserve(entries.size());
      for (const Entry& entry : entries)
        bounds.push_back(entry.test().high == kMost ? entry.test().low : entry.test().high + 1);
      const auto middle = bounds.begin() + (std::ssize(bounds) / 2);
      std::ranges::nth_element(bounds, middle);
      const std::int64_t pivot = *middle;
      Fork fork = {&entries.front().test(), entries.front().rule, 0, pivot};
      for (const bool is_above : {false, true}) {
        const auto rest = std::ranges::partition(entries, [&](const Entry& entry) {
          return is_above ? range_of(entry).first >= pivot : range_of(entry).second < pivot;
        });
        const Entries side(entries.begin(), rest.begin());
        for (Entry& entry : side) pass_tests(entry, pivot, is_above);
        std::ranges::sort(side, {}, &Entry::rule);
        fork.edges.push_back({.branch = side.empty() ? 0 : grow(side)});
        entries = rest;
      }
      index_.branches_[branch].forks.push_back(std::move(fork));
    }
  }

  static void pass_tests(Entry& entry, std::int64_t pivot, bool is_above) {
    for (std::size_t i = 0; i < entry.tests.size(); ++i) {
      const code::Test& test = entry.tests[i];
      const bool holds =
          is_above ? test.low <= pivot && test.high == std::numeric_limits<std::int64_t>::max()
                   : test.high >= pivot - 1 && test.low == std::numeric_limits<std::int64_t>::min();
      if (holds && test.probe == entry.test().probe) entry.passed |= std::uint64_t{1} << i;
    }
  }

  RuleIndex& index_;
  FlatMap<std::uint64_t, std::size_t, std::identity> shares_;
  FlatMap<std::uint64_t, std::uint32_t> roots_;  // By a hash of their keys.
};

RuleIndex::RuleIndex(std::span<const CompiledRule> rules) : rules_(rules) {
  constexpr std::size_t kMostTests = std::numeric_limits<std::uint64_t>::digits;
  std::vector<Builder::Entry> entries;
  for (std::uint32_t rule = 0; rule < rules.size(); ++rule) {
    const Image image = rules[rule].image();
    for (const code::Key& key : image[rules[rule].code().keys]) {
      const std::span<const code::Test> tests = image[key.tests];
      entries.push_back({key.anchor, tests.first(std::min(tests.size(), kMostTests)), 0, rule});
    }
  }
  Builder builder(*this);
  Builder::for_each_group(entries, [&](std::uint64_t op, Builder::Entries alike) {
    const std::uint32_t root = builder.grow_root(alike);
    if (op == code::kAnyOp) {
      other_root_ = root;
      return;
    }
    roots_.resize(op + 1);
    roots_[op] = root;
  });
  if (other_root_ == 0) return;
  for (std::uint32_t& root : roots_) {
    if (root == 0) {
      root = other_root_;
      continue;
    }
    std::vector<std::uint32_t>& own = branches_[root].rules;
    std::ranges::copy(branches_[other_root_].rules, std::back_inserter(own));
    std::ranges::sort(own);
    own.erase(std::ranges::unique(own).begin(), own.end());
  }
}

}  // namespace reknit::engine
