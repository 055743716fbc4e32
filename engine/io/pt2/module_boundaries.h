#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "engine/graph/program.h"

namespace reknit::engine::pt2 {

/// A value's name, with the origin of its call. A replacement may take over both.
using ValueIdentity = std::pair<std::string, OriginId>;

/// For the path of each submodule, the results of calls that enter or leave it in the main graph.
using ModuleBoundaries = std::map<std::string, std::set<ValueIdentity>, std::less<>>;

ModuleBoundaries module_boundaries(const Program& program);

}  // namespace reknit::engine::pt2
