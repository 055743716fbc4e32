#pragma once

#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "engine/eval/evaluator.h"
#include "engine/io/text/text.h"

namespace reknit::engine {

/// A whole graph as a region: its state is given, and its outputs are wanted.
struct TextRegion {
  explicit TextRegion(const std::string& text)
      : program(read_graph(std::make_shared<dsl::Source>("t.graph", text))) {
    for (const ValueId input : graph().block(Graph::kMain).inputs) {
      const State* state = program->state_of(input);
      if (state != nullptr) region.given.push_back({input, Tensor(state->blob, *state->stored)});
    }
    for (const NodeId node : graph().nodes(Graph::kMain)) {
      if (graph().is_call(node)) region.nodes.push_back(node);
    }
    for (const Datum& output : graph().outputs(Graph::kMain)) {
      region.wanted.push_back({output.id(), {}});
    }
  }

  const Graph& graph() const { return program->graph; }
  Evaluation run(const EvaluatorOptions& options = {}) const {
    return Evaluator(options).evaluate(graph(), region);
  }

  std::unique_ptr<Program> program;
  Region region;
};

/// `[1, 2]` for a tensor of any shape.
inline std::string spelled(const Contents& contents) {
  const Tensor* tensor = std::get_if<Tensor>(&contents);
  if (tensor == nullptr) return to_string(std::get<Datum>(contents));
  std::vector<Datum> elements;
  elements.reserve(tensor->numel());
  for (std::int64_t i = 0; i < tensor->numel(); ++i) elements.push_back(tensor->get(i));
  return to_string(Datum::list(elements));
}

/// All values, set apart by spaces, with `-` for one that is missing.
inline std::string spelled(const Evaluation& evaluation) {
  std::string text;
  for (const std::optional<Contents>& value : evaluation.values) {
    text += (text.empty() ? "" : " ") + (value ? spelled(*value) : "-");
  }
  return text;
}

inline const Tensor& tensor_at(const Evaluation& evaluation, std::size_t position) {
  return std::get<Tensor>(evaluation.values.at(position).value());
}

}  // namespace reknit::engine
