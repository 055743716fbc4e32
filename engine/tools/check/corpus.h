#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "engine/tools/check/choices.h"
#include "engine/tools/check/trial.h"

namespace reknit::engine::check {

/// Matches to make variations of, one for each trait that has been seen: an op, a way through the
/// rewrite, a join of unequal operands. Faults hide behind the rare traits, so those come up most.
class Corpus {
 public:
  /// `outcome` is that of the rule on `graph`, which `recipe` makes.
  void add(const Graph& graph, const Outcome& outcome, const Recipe& recipe, Random& random);

  bool empty() const { return all_.empty(); }
  const Recipe& draw(Random& random);
  /// Up to `count`, evenly spread.
  std::vector<Recipe> sample(std::size_t count) const;

 private:
  struct CorpusEntry {
    Recipe recipe;
    std::size_t attention = 0;  // How often its trait was seen or drawn.
  };

  std::vector<CorpusEntry> all_;
  std::unordered_map<std::uint64_t, std::size_t> positions_;  // By trait.

  /// By way through the rewrite, those that have only ever given another type. Such a branch is
  /// wrong wherever the sizes happen to fit, so it gets a share of its own.
  std::map<std::uint64_t, Recipe> suspects_;
  std::set<std::uint64_t> confirmed_;
};

}  // namespace reknit::engine::check
