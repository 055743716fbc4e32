#include "engine/explain/trace.h"

#include <algorithm>

#include <fmt/core.h>

#include "dsl/literals.h"
#include "engine/passes/declared_ops.h"

namespace reknit::engine {
namespace {

/// The pipeline would do this first, which renews nodes behind the back of any listener.
Program& with_declared_ops(Program& program, const Pipeline& pipeline) {
  adopt_declared_ops(program, pipeline.catalog().library().declared_ops);
  return program;
}

}  // namespace

Tracer::Tracer(Program& program, const Pipeline& pipeline)
    : program_(with_declared_ops(program, pipeline)), pipeline_(pipeline), printer_(program_) {}

Report Tracer::run(Observer observer) {
  observer_ = std::move(observer);
  return pipeline_.run(program_, this);
}

void Tracer::fired(std::string_view name, std::size_t count) {
  edit_.name = name;
  edit_.count = count;
  std::ranges::reverse(edit_.removed);  // Users were erased ahead of their operands.
  observer_(edit_);
  edit_ = {.first = edit_.first + count};
}

std::string Tracer::diff(const Edit& edit) {
  std::string text = fmt::format("@@ {}", edit.first);
  if (edit.count > 1) text += fmt::format("-{}", edit.first + edit.count - 1);
  text += fmt::format(" {}\n", edit.name);
  for (const NodeId node : edit.removed) text += fmt::format("- {}\n", printer_.line(node));
  for (const NodeId node : edit.added) text += fmt::format("+ {}\n", printer_.line(node));
  for (const auto& [value, key, tag] : edit.tags) {
    text += fmt::format("+ {}.meta[{}] = {}\n", printer_.spell(program_.graph.value(value)),
                        dsl::quote(key), printer_.spell(tag));
  }
  for (const auto& [old_value, new_value] : edit.replacements)
    text += fmt::format("  {} -> {}\n", printer_.spell(old_value), printer_.spell(new_value));
  return text;
}

}  // namespace reknit::engine
