#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "engine/verify/choices.h"
#include "engine/verify/trial.h"

namespace reknit::engine::checking {

/// Matches to make variations of, one for each trait that has been seen: an op, a way through the
/// rewrite, a join of unequal operands. Faults hide behind the rare traits, so those come up most.
class Specimens {
 public:
  /// `outcome` is that of the rule on `graph`, which `recipe` makes.
  void add(const Graph& graph, const Outcome& outcome, const Recipe& recipe, Random& random);

  bool empty() const { return all_.empty(); }
  const Recipe& draw(Random& random);
  /// Up to `count`, evenly spread.
  std::vector<Recipe> sample(std::size_t count) const;

 private:
  struct Specimen {
    Recipe recipe;
    std::size_t attention = 0;  // How often its trait was seen or drawn.
  };

  std::vector<Specimen> all_;
  std::unordered_map<std::uint64_t, std::size_t> positions_;  // By trait.
};

}  // namespace reknit::engine::checking
