#pragma once

#include <string>

#include "engine/tools/lsp/workspace.h"

namespace reknit::engine::lsp {

// The answers to the requests that reach across files.

Json definition_at(Workspace& workspace, Analysis& analysis, Position position);
Json references_at(Workspace& workspace, Analysis& analysis, Position position,
                   bool with_definition);
/// The range of the name. Both throw Failure if the name cannot be changed, or not to this one.
Json prepare_rename_at(Analysis& analysis, Position position);
Json rename_at(Workspace& workspace, Analysis& analysis, Position position,
               const std::string& name);

}  // namespace reknit::engine::lsp
