#pragma once

#include <string>

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/json.h"

// The JSON of an ExecuTorch program is turned into PyTorch's before it is read, and back once it is
// written, so no other reader or writer knows of it. There are two steps, and a file may need
// either.

namespace reknit::engine::pt2 {

/// Between the schema of `executorch.exir.save` and that of `torch.export.save`.
std::string from_exir_schema(Json model, ExecuTorchForm& form);
/// Throws Error for what that schema cannot say.
std::string to_exir_schema(Json model, const ExecuTorchForm& form, Symbols& symbols);

/// Between Edge ops and the ops that they wrap. Each call that is read carries its own spelling
/// along in a member of its own, which the writer keeps only if no rule has touched the call.
std::string unwrap_edge_calls(Json model, ExecuTorchForm& form);
std::string wrap_edge_calls(Json model, const ExecuTorchForm& form);

}  // namespace reknit::engine::pt2
