#include "engine/analysis/constants.h"

#include <algorithm>

#include <fnmatch.h>

#include "engine/graph/subgraphs.h"
#include "engine/ops/effects.h"

namespace reknit::engine {

void Constants::forget() {
  answers_.truncate(0);
  surveyed_ = false;
}

bool matches_glob(const std::string& glob, const State& state) {
  return fnmatch(glob.c_str(), state.path.c_str(), 0) == 0;
}

bool Constants::is_kept(const State& state) const {
  return std::ranges::any_of(policy_.keep,
                             [&](const std::string& glob) { return matches_glob(glob, state); });
}

void Constants::survey_state() {
  if (std::exchange(surveyed_, true)) return;
  updated_classes_.clear();
  holders_.clear();
  const bool keeps_parameters = program_.signature.is_for_training();
  for (const Output& output : program_.signature.outputs) {
    if (output.mutated) updated_classes_.push_back(aliases_.class_of(output.mutated));
  }
  for (const auto& [input, state] : program_.signature.state) {
    // What is kept may be changed from outside, under any of its names.
    if ((keeps_parameters && state.kind == State::Kind::Parameter) || is_kept(state))
      updated_classes_.push_back(aliases_.class_of(input));
    if (program_.graph.is_used(input)) ++holders_[state.blob.get()];
  }
  std::ranges::sort(updated_classes_);
}

bool Constants::is_fixed_state(ValueId input) {
  survey_state();
  return program_.state_of(input) != nullptr &&
         !std::ranges::binary_search(updated_classes_, aliases_.class_of(input));
}

bool Constants::add_sources(ValueId value, std::vector<ValueId>& sources) {
  const Graph& graph = program_.graph;
  const NodeId node = graph.producer(value);
  if ((aliases_.facts(value) & AliasAnalysis::kWritten) != 0) return false;
  if (graph.is_call(node)) {
    for (const Use& operand : graph.operands(node)) sources.push_back(operand.value().id());
    return is_pure(graph.op(node), graph.arguments(node));
  }
  const Block& block = graph.block(graph.block_of(node));
  if (!block.parent) return is_fixed_state(value);
  const std::optional<SubgraphCall> call = subgraph_call(graph, block.parent);
  if (!call || call->control == Control::Loop) return false;
  const Datum& operand = call->operands[input_position(graph, value)];
  if (operand.is_value()) sources.push_back(operand.id());
  return true;
}

bool Constants::is_constant(ValueId value) {
  const Graph& graph = program_.graph;
  if (!graph.is_live(graph.producer(value))) return false;
  answers_.grow_to(graph.value_capacity());
  if (answers_[value] != Answer::Open) return answers_[value] == Answer::Yes;
  std::vector<ValueId> path = {value};
  std::vector<ValueId> sources;
  while (!path.empty()) {
    const ValueId top = path.back();
    if (answers_[top] != Answer::Open) {
      path.pop_back();
      continue;
    }
    sources.clear();
    const auto is = [&](Answer answer) {
      return [this, answer](ValueId v) { return answers_[v] == answer; };
    };
    if (!add_sources(top, sources) || std::ranges::any_of(sources, is(Answer::No))) {
      answers_[top] = Answer::No;
    } else if (std::ranges::all_of(sources, is(Answer::Yes))) {
      answers_[top] = Answer::Yes;
    } else {
      std::ranges::copy_if(sources, std::back_inserter(path), is(Answer::Open));
    }
  }
  return answers_[value] == Answer::Yes;
}

bool Constants::is_stored(ValueId value) {
  const State* state = program_.state_of(value);
  if (!policy_.folding || state == nullptr || !state->blob || state->stored == nullptr)
    return false;
  if (!is_constant(value)) return false;
  survey_state();
  const auto blob_size = static_cast<std::int64_t>(state->blob->size());
  return holders_[state->blob.get()] <= 1 && proved(equal(state->stored->bytes(), blob_size));
}

}  // namespace reknit::engine
