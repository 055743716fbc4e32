#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/passes/fold/plan.h"
#include "engine/rewrite/structural_edit.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

/// Gives each folded tensor a piece of state: an equal one if there is one, or else a new one.
class ConstantPool {
 public:
  explicit ConstantPool(Rewriter& rewriter);

  /// A piece of state for each, of the kind that is given for it.
  std::vector<Datum> constants_for(std::span<const FoldPlan::Stored* const> values,
                                   std::span<const State::Kind> kinds, StructuralEdit& edits);

 private:
  /// The constants of one type and kind. Data is hashed only once there is another to compare it
  /// with.
  struct Shelf {
    std::vector<ValueId> unhashed;
    FlatMap<std::size_t, ValueId, std::identity> by_hash;
  };

  Datum constant_for(const FoldPlan::Stored& stored, State::Kind kind, StructuralEdit& edits);
  bool may_share(ValueId constant, const Type* type);
  Datum add(const FoldPlan::Stored& stored, State::Kind kind, StructuralEdit& edits);

  Rewriter& rewriter_;
  const Program& program_;
  std::map<std::pair<const Type*, State::Kind>, Shelf> shelves_;
  /// The names that are taken and that a new one might have, each with its last suffix.
  FlatMap<std::string, int> paths_;
  // Of one call of `constants_for`.
  FlatMap<const Blob*, Datum> taken_over_;  // A plan sees such data in one way only.
  FlatSet<ValueId> shareable_;
};

}  // namespace reknit::engine
