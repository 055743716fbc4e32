#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/passes/fold/constant_nodes.h"
#include "engine/rewrite/structural_edit.h"

namespace reknit::engine {

/// Keeps the module around a folded program honest: what is made of its weights follows `.to()`,
/// and neither loading its old state dict nor training it can go wrong in silence.
class StateDict {
 public:
  explicit StateDict(Rewriter& rewriter);

  /// The kind of state that each of these constant values must be stored as. The weights that they
  /// are computed from count as folded from then on.
  std::vector<State::Kind> fold(const ConstantNodes& constants, std::span<const ValueId> values);

  /// Hears of a buffer that stands among the constants for now.
  void note_buffer() { added_buffers_ = true; }
  /// Whether folding has added an input.
  bool is_new(ValueId input) const {
    return program_.graph.producer(input).index() >= first_new_node_;
  }

  /// Once the run is over. The weights whose data has decided a firing count as folded too. Returns
  /// what the summary says.
  std::vector<std::string> finish();

 private:
  void freeze_parameters(StructuralEdit& edits, std::vector<std::string>& notes);

  Rewriter& rewriter_;
  const Program& program_;
  std::size_t first_new_node_;
  std::vector<ValueId> entries_;  // The inputs that were in the state dict.
  FlatSet<ValueId> trainable_;
  SparseTable<ValueId, bool> is_folded_;
  bool folded_trainable_ = false;
  bool added_buffers_ = false;
};

inline constexpr std::string_view kFolded = "folded";

/// A name that starts with `kFolded`, for what is made of `source`.
std::string folded_name(std::string_view source);

}  // namespace reknit::engine
