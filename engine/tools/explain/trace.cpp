#include "engine/tools/explain/trace.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/support/utf8.h"

namespace reknit::engine {

bool Edit::touches(NodeId node, const Graph& graph) const {
  const auto is_result = [&](ValueId value) { return graph.producer(value) == node; };
  return std::ranges::count(removed, node) != 0 ||
         std::ranges::any_of(tags, is_result, &Tagging::value) ||
         std::ranges::any_of(replacements, is_result,
                             [](const Replacement& change) { return change.old_value.id(); });
}

Tracer::Tracer(Program& program, const Pipeline& pipeline, HostKernels kernels)
    : program_(program),
      declared_calls_(program, pipeline.catalog().library().custom_ops.all()),
      pipeline_(pipeline),
      kernels_(kernels),
      printer_(program_) {}

Report Tracer::run(Observer observer) {
  observer_ = std::move(observer);
  return pipeline_.run(program_, this, kernels_);
}

void Tracer::fired(std::string_view name, std::size_t count) {
  edit_.name = name;
  edit_.count = count;
  std::ranges::reverse(edit_.removed);  // Users were erased ahead of their operands.
  // A node that only moves out of a subgraph is reported as erased and placed.
  std::vector<NodeId> moved;
  std::erase_if(edit_.removed, [&](NodeId node) {
    return program_.graph.is_live(node) && moved.emplace_back(node);
  });
  std::ranges::sort(moved);
  std::erase_if(edit_.added, [&](NodeId node) { return std::ranges::binary_search(moved, node); });
  observer_(edit_);
  edit_ = {.first = edit_.first + count, .phase = edit_.phase};
}

std::string Tracer::diff(const Edit& edit) {
  std::string text = edit.count == 0 ? "@@" : fmt::format("@@ {}", edit.first);
  if (edit.count > 1) text += fmt::format("-{}", edit.first + edit.count - 1);
  text += fmt::format(" {}", edit.name);
  text += pipeline_.has_phases() ? fmt::format(" (phase {})\n", edit.phase) : "\n";
  for (const NodeId node : edit.removed) text += fmt::format("- {}\n", printer_.line(node));
  for (const NodeId node : edit.added) text += fmt::format("+ {}\n", printer_.line(node));
  for (const auto& [value, key, tag] : edit.tags) {
    text += fmt::format("+ {}.meta[{}] = {}\n", printer_.spell(program_.graph.value(value)),
                        quote(key), printer_.spell(tag));
  }
  for (const auto& [old_value, new_value] : edit.replacements)
    text += fmt::format("  {} -> {}\n", printer_.spell(old_value), printer_.spell(new_value));
  return text;
}

}  // namespace reknit::engine
