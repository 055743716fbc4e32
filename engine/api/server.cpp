#include "engine/tools/lsp/server.h"

#include "reknit/tools.h"

namespace reknit {

void serve_language(int input, int output) { engine::lsp::serve(input, output); }

}  // namespace reknit
