#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/interpret/workspace.h"
#include "engine/rewrite/rewriter.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

/// Computes what `value` gives, and remembers it: each layer of a model asks the same of a mask.
class ConstantValues {
 public:
  explicit ConstantValues(Rewriter& rewriter) : rewriter_(rewriter) {}

  /// For a number, a constant that may be staged, or a list of those. The state that it reads joins
  /// `consulted`. If it is unbound, the workspace has the refusal.
  Datum of(const Datum& constant, Workspace& workspace, std::vector<ValueId>& consulted);
  /// For when a node may no longer have the value that it had.
  void forget_nodes() {
    numbers_.clear();
    exact_.clear();
  }

 private:
  struct Answer {
    Datum number;
    std::vector<ValueId> consulted;
  };

  std::string obstacle_to(ValueId value);
  std::size_t number_of(NodeId root);
  void spell(const Datum& datum, std::string& formula) const;
  Datum compute(ValueId value, Workspace& workspace, std::vector<ValueId>& consulted);

  Rewriter& rewriter_;
  FlatSet<NodeId> exact_;  // Those that can be computed to the last bit.
  FlatMap<NodeId, std::size_t> numbers_;
  std::unordered_map<std::string, std::size_t> formulas_;
  std::map<std::pair<std::size_t, std::size_t>, Answer> answers_;  // By a number and a result.
};

}  // namespace reknit::engine
