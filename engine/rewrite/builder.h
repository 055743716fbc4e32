#pragma once

#include <initializer_list>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/analysis/alias_analysis.h"
#include "engine/definitions/definitions.h"
#include "engine/graph/program.h"
#include "engine/ops/infer/inference_cache.h"
#include "engine/rewrite/fake_kernels.h"
#include "engine/rewrite/firing.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

/// Stages the new nodes of a firing: typed, in the program's dialect, and no more than are needed.
/// Each function gives the call's outcome, or an unbound datum and the reason in `Firing::decline`.
class Builder {
 public:
  Builder(Program& program, const AliasAnalysis& aliases, Firing& firing,
          const Definitions& definitions, FakeKernels* fake_kernels)
      : program_(program),
        graph_(program.graph),
        aliases_(aliases),
        firing_(firing),
        dialect_(program.dialect),
        definitions_(definitions),
        fake_kernels_(fake_kernels),
        inferences_(program.types, {.guesses_strides = true}) {}

  /// Arguments may hold symbolic sizes. An op with neither inference nor a body takes the types
  /// of `like`, if that is bound.
  Datum call(const Op& op, Arguments given, const Datum& like = Datum::unbound());
  /// The same for an op by its name in the table, with the arguments that are left out at their
  /// defaults.
  Datum call(std::string_view name, std::initializer_list<Datum> leading);

  /// The types that a call would have, by any of the ways that a new one gets them.
  Inference infer_types(const Op& op, Arguments arguments, std::vector<const Type*>& types);

  /// A copy of `value` that lies in memory in the order of `layout`, which must be dense.
  Datum copy_as(const Datum& value, const Type& layout);

  /// Forgets what belonged to the last firing.
  void reset() { scratch_.clear(); }

 private:
  Datum fail(Decline::Reason reason, const Op& op, const Datum& detail = {});
  bool infer_or_borrow(const Op& op, Arguments arguments, const Datum& like);
  bool suits_subgraph(BlockId block, const Op& op, Arguments arguments);
  bool is_allowed(const Op& op) const;
  bool stays_as_written(const Op& op) const;
  bool can_hold_constants(BlockId block) const;
  Datum passed_through(const Op& op, Arguments arguments) const;
  bool is_matched_view(const Datum& source, const Type& type) const;
  bool may_raise(const Op& op, Arguments arguments) const;
  Datum stage(const Op& op, std::span<Datum> arguments, std::span<const Type* const> types);
  NodeId find_matched(NodeId staged) const;
  Datum permute(const Datum& value, std::span<const int> order);
  Datum spell_in_core(const Op& op, Arguments arguments);

  // The types of calls that inference does not know; see borrowed_types.cpp.
  bool borrow(const Op& op, Arguments arguments, const Datum& like, std::string_view assumption);
  bool borrow_for_built_in(const Op& op, Arguments arguments, const Datum& like);
  bool take_types_of(const Op& op, Arguments arguments, const Datum& like);
  bool ask_body(const Op& op, Arguments arguments, const Datum& like);
  Inference ask_fake_kernel(const Op& op, Arguments arguments);
  bool give_up(Decline::Reason reason, const Op& op);

  // Symbolic sizes as values; see size_values.cpp.
  bool materialize(Datum& argument, Arguments siblings);
  Datum value_of(Size size, Arguments siblings);
  Datum compute_size(Size size, Arguments siblings);
  std::vector<Datum> size_sources(Arguments siblings, bool inside_match);
  const std::vector<ValueId>& symbolic_inputs(BlockId block);
  Datum find_size(Size size, Arguments sources);

  Program& program_;
  Graph& graph_;
  const AliasAnalysis& aliases_;
  Firing& firing_;
  const Dialect& dialect_;
  const Definitions& definitions_;
  FakeKernels* fake_kernels_;
  Arena scratch_;
  InferenceCache inferences_;
  std::span<const Type* const> types_;
  std::vector<const Type*> borrowed_;
  std::string cause_;
  FlatMap<std::string_view, const Op*> own_ops_;
  bool is_own_call_ = false;  // The engine asks for the call, and no rule has written it.
  std::unordered_map<BlockId, std::vector<ValueId>> symbolic_inputs_;
};

}  // namespace reknit::engine
