#include "engine/tools/lsp/server.h"

#include "reknit/tools.h"

namespace reknit {

int serve_language(int input, int output) { return engine::lsp::serve(input, output); }

}  // namespace reknit
