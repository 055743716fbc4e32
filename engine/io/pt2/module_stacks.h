#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/io/pt2/archive.h"

// A node's module stack lists the calls of modules that it is in, outermost first. Each is
// `key,path,type`, and they are joined by `;`. The key of a module's second call ends in `@1`.

namespace reknit::engine::pt2 {

/// Empty if the origin has none.
std::string module_stack(const Origin& origin);
std::string with_module_stack(std::string_view metadata, std::string_view stack);
std::vector<std::string_view> calls_in(std::string_view stack);

/// What the node's origin has; empty if it has none.
std::string_view metadata_of(const Program& program, NodeId node);

using ModuleStacks = std::unordered_map<NodeId, std::string>;

/// The stacks of those nodes of the main graph that cannot keep the one that they inherited.
/// `torch.export.unflatten` needs every node to be in a module, and computes wrong numbers unless
/// the nodes of each call stand together.
ModuleStacks place_in_modules(const Program& program, const Archive& archive);

}  // namespace reknit::engine::pt2
