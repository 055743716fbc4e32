#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/rewrite/rewriter.h"

namespace reknit::engine {

/// A transaction of the rewriter with the steps that no rule can spell: edits of the signature, of
/// what subgraphs take and return, and of devices. What is not committed by its end is rolled back.
///
/// The gate checks each substitution's layout. What is written and shared is left to the caller,
/// who must ask before the first step: the analyses stay safe, but not precise.
class StructuralEdit {
 public:
  explicit StructuralEdit(Rewriter& rewriter);
  StructuralEdit(const StructuralEdit&) = delete;
  StructuralEdit& operator=(const StructuralEdit&) = delete;
  ~StructuralEdit() { rewriter_.abandon(); }

  /// Commits the steps so far, as `count` firings of `name` or else as none, and begins again.
  void commit(std::string_view name = {}, std::size_t count = 0);

  /// Gives the uses of each old value to the new one, unless that does not suit them.
  bool substitute(std::span<const Replacement> replacements,
                  Relation relation = Relation::EqualTensor);
  /// Erases a call whose results are unused, whatever its effects.
  void erase(NodeId node) { rewriter_.erase(node); }
  /// Puts a call in the place of `node`, with its identity and with the uses of `results`.
  void rebuild(NodeId node, const Op& op, Arguments arguments, Arguments results);

  // The signature.

  /// A new input after the other state, of the type that it is stored with.
  Datum add_state(State state);
  /// Parameters, then buffers, then constants, as PyTorch orders them.
  void sort_state();
  void rename_state(ValueId input, std::string path);
  /// Makes a parameter require no gradient.
  void freeze(ValueId parameter);
  /// New user inputs ahead of the others, with the types and the names of `models`.
  std::vector<Datum> add_arguments(std::span<const ValueId> models);
  /// The inputs must be unused.
  void remove_state(std::vector<ValueId> inputs);

  // Subgraphs of `cond`, and grad-mode and autocast regions.

  /// What stands in `block` for an input of the main graph. The calls on the way there lack their
  /// new operands until `complete_calls`, so that each is rebuilt once.
  Datum pass_into(BlockId block, const Datum& input);
  void complete_calls();
  /// Drops the operands and the results of a call whose flags are set. Nothing may use them.
  void narrow_call(NodeId call, const std::vector<bool>& operands,
                   const std::vector<bool>& results);
  bool can_inline(NodeId call, BlockId block);
  /// Puts the nodes of one of its subgraphs in the place of a call.
  void inline_call(NodeId call, BlockId block);

  // Devices.

  /// Changes the device in a value's type.
  void move_value(ValueId value, Device device);

 private:
  void redirect(const Replacement& replacement);
  Datum add_input(BlockId block, const Type& type, std::string_view name, std::size_t position);
  State& edit_state(ValueId input);
  Tags& edit_tags(ValueId value);
  void rebuild_call(NodeId call, Arguments operands, Arguments results);
  std::vector<Replacement> seams(NodeId call, BlockId block) const;

  Rewriter& rewriter_;
  Program& program_;
  Graph& graph_;

  std::optional<std::size_t> trailing_arguments_;  // The main graph's inputs after all its state.
  std::unordered_map<BlockId, std::unordered_map<ValueId, Datum>> passed_;
  std::vector<std::pair<NodeId, Datum>> missing_operands_;
};

}  // namespace reknit::engine
