#pragma once

namespace reknit::engine::lsp {

/// Speaks the Language Server Protocol until the client ends it. Gives the status to exit with.
int serve(int input, int output);

}  // namespace reknit::engine::lsp
