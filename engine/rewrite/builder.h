#pragma once

#include <initializer_list>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/analysis/alias_analysis.h"
#include "engine/graph/program.h"
#include "engine/ops/infer/inference_cache.h"
#include "engine/rewrite/firing.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

/// Stages the new nodes of a firing: typed, in the program's dialect, and no more than are needed.
/// Each function gives the call's outcome, or an unbound datum and the reason in `Firing::decline`.
class Builder {
 public:
  Builder(Program& program, const AliasAnalysis& aliases, Firing& firing)
      : program_(program),
        graph_(program.graph),
        aliases_(aliases),
        firing_(firing),
        dialect_(program.dialect),
        inferences_(program.types, {.guesses_strides = true}) {}

  /// Arguments may hold symbolic sizes. An op without inference takes the types of `like`, if that
  /// is bound.
  Datum call(const Op& op, Arguments given, const Datum& like = Datum::unbound());
  /// The same for an op by its name in the table, with the arguments that are left out at their
  /// defaults.
  Datum call(std::string_view name, std::initializer_list<Datum> leading);

  /// A copy of `value` that lies in memory in the order of `layout`, which must be dense.
  Datum copy_as(const Datum& value, const Type& layout);

  /// Runs `build` only to learn the types of its outcome, whose values do not outlive this call.
  Datum sketch(FunctionRef<Datum()> build);

  /// Forgets what belonged to the last firing.
  void reset() { scratch_.clear(); }

 private:
  Datum fail(Decline::Reason reason, const Op& op, const Datum& detail = {});
  bool infer_or_borrow(const Op& op, Arguments arguments, const Datum& like);
  bool borrow(const Op& op, Arguments arguments, const Datum& like);
  Datum passed_through(const Op& op, Arguments arguments) const;
  bool is_matched_view(const Datum& source, const Type& type) const;
  bool may_raise(const Op& op, Arguments arguments) const;
  Datum stage(const Op& op, std::span<Datum> arguments, std::span<const Type* const> types);
  NodeId find_matched(NodeId staged) const;
  Datum permute(const Datum& value, std::span<const int> order);
  Datum spell_in_core(const Op& op, Arguments arguments, const Type& result);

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
  Dialect dialect_;
  Arena scratch_;
  InferenceCache inferences_;
  std::span<const Type* const> types_;
  std::unordered_map<BlockId, std::vector<ValueId>> symbolic_inputs_;
};

}  // namespace reknit::engine
