#pragma once

#include <string>

#include "engine/io/text/text.h"

namespace reknit::engine::testing {

inline std::unique_ptr<Program> read(std::string text) {
  return read_graph(std::make_shared<dsl::Source>("t.graph", std::move(text)));
}

/// `body` has a statement on each line, without indentation.
inline std::string graph_of(const std::string& inputs, const std::string& body) {
  std::string text = "graph main(" + inputs + "):\n    ";
  for (const char c : body) text += c == '\n' ? "\n    " : std::string(1, c);
  return text + '\n';
}

inline std::string reprinted(std::string text, PrintOptions options = {}) {
  return print_graph(*read(std::move(text)), options);
}

}  // namespace reknit::engine::testing
