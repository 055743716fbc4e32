#pragma once

namespace reknit::engine::lsp {

/// Speaks the Language Server Protocol until the client is done, and then ends the process.
[[noreturn]] void serve(int input, int output);

}  // namespace reknit::engine::lsp
