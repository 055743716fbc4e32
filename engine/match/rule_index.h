#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/match/compiled_rule.h"
#include "engine/match/matcher.h"
#include "engine/support/hash.h"

namespace reknit::engine {

/// A discrimination tree. It narrows the rules at a node by ops, by literal arguments and by simple
/// guards, so that rules which do not apply cost nearly nothing.
class RuleIndex {
  struct Fork;

 public:
  /// Positions among the indexed rules, in ascending order.
  using Candidates = std::span<const std::uint32_t>;

  /// The rules must be compiled for speed, and outlive it.
  explicit RuleIndex(std::span<const CompiledRule> rules);

  bool has_rules_for(const Op& op) const { return root_for(op) != 0; }

  /// Searches an index. What it looks at goes into the matcher's read set.
  class Lookup {
   public:
    Lookup(const RuleIndex& index, Matcher& matcher)
        : index_(index), matcher_(matcher), graph_(matcher.graph()) {}

    /// The result lasts until the next call.
    Candidates find(NodeId node);

   private:
    void descend(std::uint32_t branch);
    void take_forks(std::span<const Fork> forks);
    void unite(Candidates rules);
    void take_fork(const Fork& fork);
    void take_probed(const Fork& fork);
    NodeId call_at(std::uint64_t path);
    Datum probe(const code::Test& test, std::uint32_t rule);

    const RuleIndex& index_;
    Matcher& matcher_;
    const Graph& graph_;
    NodeId node_;
    Candidates found_;
    std::vector<std::uint32_t> united_;  // Holds `found_`, if that is no one branch's.
    std::vector<std::uint32_t> spare_;
    std::uint64_t last_probe_ = 0;  // Forks on a range ask the same thing several times.
    Datum last_answer_;
  };

 private:
  class Builder;

  struct Edge {
    std::uint64_t key = 0;
    std::uint32_t branch = 0;
  };
  struct Fork {
    const code::Test* test = nullptr;  // That of one of its rules, which says what to probe.
    std::uint32_t rule = 0;
    std::uint32_t mask = 0;
    std::int64_t pivot = 0;   // A fork on a range has two edges: below it, and from it on.
    std::vector<Edge> edges;  // Those of any other are a hash table, with branch 0 in its gaps.

    std::size_t slot_of(std::uint64_t key) const {
      std::size_t slot = mix(0, key) & mask;
      while (edges[slot].branch != 0 && edges[slot].key != key) slot = (slot + 1) & mask;
      return slot;
    }
  };
  struct Branch {
    std::vector<std::uint32_t> rules;  // Those with nothing left to test.
    std::vector<Fork> forks;
  };

  std::uint32_t root_for(const Op& op) const {
    return op.id < roots_.size() ? roots_[op.id] : other_root_;
  }

  std::span<const CompiledRule> rules_;
  std::vector<std::uint32_t> roots_;  // By op id. Branch 0 has no rules.
  std::uint32_t other_root_ = 0;      // For the rules that start at any op.
  std::vector<Branch> branches_{1};
};

}  // namespace reknit::engine
