#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/tools/check/search.h"
#include "engine/tools/prove/theorem.h"

namespace reknit::engine::prove {

/// The narrowest bounds that hold a graph.
ProofBounds bounds_of(const Graph& graph);

/// The matches of a rule that `check` comes across within some bounds, as the real matcher binds
/// them, and that no case of a proof has been seen to hold.
class Instances {
 public:
  Instances(const dsl::Library& library, const dsl::Rule& rule, const ProofBounds& bounds);

  /// Forgets those for which the facts of the case can hold, with the same values in its slots.
  void strike_out(Case& accepted, Walk& walk, Solver& solver);

  std::size_t count() const { return left_.size(); }
  /// As graph text.
  std::string first() const;

 private:
  struct Instance {
    std::unique_ptr<Program> program;
    std::unique_ptr<Arena> arena;
    std::vector<Datum> slots;
  };

  check::Search search_;
  std::vector<Instance> left_;
};

}  // namespace reknit::engine::prove
