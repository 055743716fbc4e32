#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/passes/fold/plan.h"

namespace reknit::engine {

/// Gives each folded tensor a piece of state: an equal one if there is one, or else a new one.
class ConstantPool {
 public:
  /// Call before the first edit.
  ConstantPool(const ConstantNodes& constants, StructuralEdit& edits);

  Datum constant_for(const FoldPlan::Stored& stored, State::Kind kind);

 private:
  /// The constants of one type and kind. Data is hashed only once there is another to compare it
  /// with.
  struct Shelf {
    std::vector<ValueId> unhashed;
    std::unordered_multimap<std::size_t, ValueId> by_hash;
  };

  std::string_view bytes_of(ValueId constant) const;
  Datum add(const FoldPlan::Stored& stored, State::Kind kind);

  const Program& program_;
  StructuralEdit& edits_;
  std::map<std::pair<const Type*, State::Kind>, Shelf> shelves_;
  std::unordered_map<const Blob*, Datum> taken_over_;  // A plan sees such data in one way only.
  FlatSet<std::string> paths_;
  std::unordered_map<std::string, int> counters_;
};

}  // namespace reknit::engine
