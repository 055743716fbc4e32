#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/analysis/constants.h"
#include "engine/graph/program.h"

namespace reknit::engine::cases {

/// Some calls of a program, as a graph of their own. What they read are its inputs, or its weights
/// where that is constant, and what the rest of the program reads of them are its outputs.
class Excerpt {
 public:
  /// Each pair makes a size smaller, and its multiples with it.
  using Scaling = std::vector<std::pair<std::int64_t, std::int64_t>>;

  struct Style {
    bool is_dynamic = true;   // Otherwise sizes are as in the example inputs.
    bool has_weights = true;  // Otherwise constants are inputs too.
    bool has_data = false;
    Scaling scaling;
  };

  Excerpt(const Program& program, Constants& constants, std::vector<NodeId> calls,
          std::unordered_map<ValueId, std::string> names);

  /// Null if it cannot be made in this style.
  std::unique_ptr<Program> make(const Style& style) const;
  /// One under which the calls are still valid, and different sizes still differ. Empty if the
  /// tensors are small as they are.
  Scaling find_scaling() const;

 private:
  class Maker;

  const Program& program_;
  std::vector<NodeId> calls_;
  std::unordered_map<ValueId, std::string> names_;
  std::vector<ValueId> inputs_;
  std::vector<bool> is_constant_;  // For each input.
  std::vector<ValueId> outputs_;
};

}  // namespace reknit::engine::cases
