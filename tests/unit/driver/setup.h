#pragma once

#include <memory>
#include <string>

#include <fmt/format.h>

#include "engine/io/text/text.h"
#include "engine/pipeline/pipeline.h"

namespace reknit::engine {

inline std::unique_ptr<Program> program_of(const std::string& graph) {
  return read_graph(std::make_shared<dsl::Source>("graph", graph));
}

/// Just these rules, as the set `own`.
inline Options only(const std::string& rules) {
  return {.rule_texts = {{"own", rules}}, .only = {"own"}};
}

/// `line` for each number below `count`, which is its `{0}`.
inline std::string repeated(int count, const std::string& line) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(line), i);
  return text;
}

}  // namespace reknit::engine
