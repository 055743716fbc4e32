#pragma once

#include <fstream>
#include <sstream>
#include <string>

#include "dsl/syntax/parser.h"

namespace reknit::dsl::testing {

inline SourcePtr source_of(std::string text) {
  return std::make_shared<Source>("t.rules", std::move(text));
}

inline std::string fixture(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(REKNIT_SOURCE_DIR "/tests/unit/syntax/" + name).rdbuf();
  return text.str();
}

inline syntax::File parsed(std::string text) {
  Diagnostics diagnostics;
  syntax::File file = parse(source_of(std::move(text)), diagnostics);
  diagnostics.throw_if_errors();
  return file;
}

/// One line for each mistake: `line:column: message`.
inline std::string mistakes(std::string text) {
  Diagnostics diagnostics;
  const SourcePtr source = source_of(std::move(text));
  parse(source, diagnostics);
  std::string lines;
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    if (!lines.empty()) lines += '\n';
    lines += source->place(diagnostic.span).substr(source->path().size() + 1) + ": " +
             diagnostic.message;
  }
  return lines;
}

inline std::string repeated(std::string_view text, std::size_t count) {
  std::string result;
  for (std::size_t i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace reknit::dsl::testing
