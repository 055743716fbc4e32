#pragma once

#include <string>
#include <vector>

#include "engine/tools/lsp/analysis.h"

namespace reknit::engine::lsp {

// The answers to the requests about one document, as the protocol has them.

/// See completion.cpp.
Json completions_at(Analysis& analysis, Position position);

/// See descriptions.cpp.
Json hover_at(Analysis& analysis, Position position, bool takes_markdown);
Json signatures_at(Analysis& analysis, Position position);
/// How it is called or declared, a line for each overload.
std::vector<std::string> signatures_of(const Meaning& meaning);
/// Its comment, or the summary of a builtin.
std::string description_of(const Meaning& meaning);

/// See highlighting.cpp.
Json token_legend();
Json semantic_tokens_of(Analysis& analysis);

/// See outline.cpp. Without `is_nested` they are `SymbolInformation`.
Json symbols_of(const Analysis& analysis, const std::string& uri, bool is_nested);
Json formatting_of(const Analysis& analysis);

}  // namespace reknit::engine::lsp
