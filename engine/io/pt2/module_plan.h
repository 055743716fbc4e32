#pragma once

#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/io/pt2/module_stacks.h"

namespace reknit::engine::pt2 {

/// What must be written so that `torch.export.unflatten` makes true modules of a rewritten program.
struct ModulePlan {
  ModuleStacks stacks;
  /// The value that now stands for each name in the signatures of submodules.
  std::unordered_map<std::string_view, ValueId> values;
  /// The modules whose signatures no longer hold. All calls of a module lose theirs together,
  /// because PyTorch would run the graph of one for another.
  std::set<std::string_view> lost;
  /// The module that must hold a new tensor, lest the tensor become an argument of it.
  std::unordered_map<ValueId, std::string> homes;
};

ModulePlan plan_modules(const Program& program, const Archive& archive);

}  // namespace reknit::engine::pt2
