#include <algorithm>

#include <fmt/format.h>

#include "engine/io/pt2/json.h"
#include "engine/io/pt2/module_stacks.h"
#include "engine/io/pt2/pt2.h"

namespace reknit::engine {
namespace {

/// Removes the text up to and including `end`, and gives what came before that.
std::string_view take_until(std::string_view& text, std::string_view end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), taken.size() + end.size()));
  return taken;
}

std::string_view take_trimmed_line(std::string_view& text) {
  const std::string_view line = take_until(text, "\n");
  return line.substr(std::min(line.size(), line.find_first_not_of(' ')));
}

/// Where a package is installed says nothing about the model.
std::string_view within_package(std::string_view path) {
  for (const std::string_view root : {"/site-packages/", "/dist-packages/"}) {
    if (path.find(root) != std::string_view::npos) take_until(path, root);
  }
  return path;
}

/// A frame is `File "PATH", line N, in FUNCTION`, and then its code if Python could read that.
std::string innermost_frame(std::string_view trace) {
  constexpr std::string_view kOpening = "File \"";
  std::string frame;
  while (!trace.empty()) {
    std::string_view header = take_trimmed_line(trace);
    if (!header.starts_with(kOpening)) continue;
    header.remove_prefix(kOpening.size());
    const std::string_view path = take_until(header, "\", line ");
    if (!frame.empty() && path.find("/torch/nn/") != std::string_view::npos) continue;
    frame = fmt::format("{}:{}", within_package(path), take_until(header, ","));
    std::string_view rest = trace;
    const std::string_view code = take_trimmed_line(rest);
    if (!code.empty() && !code.starts_with(kOpening)) frame += fmt::format(": {}", code);
  }
  return frame;
}

}  // namespace

std::string source_line(const Program& program, NodeId node) {
  Arena arena;
  if (const Arguments results = program.graph.results(node);
      program.host_metadata && !results.empty()) {
    const Datum trace =
        program.host_metadata(results.front().id(), "stack_trace", {arena, program.objects});
    return trace.is(Datum::Kind::String) ? innermost_frame(trace.text()) : std::string();
  }
  const std::string_view text = pt2::metadata_of(program, node);
  if (!text.starts_with('{')) return {};
  const auto metadata = pt2::JsonDocument::of_copy(text, program.path, arena);
  const std::optional<pt2::Json> trace = metadata.root().find("stack_trace");
  return trace && trace->is_string() ? innermost_frame(trace->text()) : std::string();
}

}  // namespace reknit::engine
