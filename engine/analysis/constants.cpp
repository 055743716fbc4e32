#include "engine/analysis/constants.h"

#include <algorithm>

#include <fnmatch.h>

#include "engine/graph/subgraphs.h"
#include "engine/ops/effects.h"

namespace reknit::engine {
namespace {

/// What is passed for an input of a subgraph, if that is known.
[[gnu::noinline]] ValueId operand_for(const Graph& graph, ValueId input) {
  const auto call = subgraph_call(graph, graph.block(graph.block_of(graph.producer(input))).parent);
  const Datum operand = call ? call->operands[input_position(graph, input)] : Datum();
  return operand.is_value() ? operand.id() : ValueId();
}

}  // namespace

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
  FlatSet<ClassId> updated;
  const bool keeps_parameters = program_.signature.is_for_training();
  for (const Output& output : program_.signature.outputs) {
    if (output.mutated) updated.insert(aliases_.class_of(output.mutated));
  }
  changing_.clear();
  tied_.clear();
  const std::vector<ValueId>& inputs = program_.graph.block(Graph::kMain).inputs;
  for (const ValueId input : inputs) {
    const bool is_merged = (aliases_.facts(input) & AliasAnalysis::kMerged) != 0;
    if (!is_merged && !keeps_parameters && policy_.keep.empty()) continue;
    const State* state = program_.state_of(input);
    if (state == nullptr) continue;
    // What is kept may be changed from outside, under any of its names.
    if ((keeps_parameters && state->kind == State::Kind::Parameter) ||
        (input < first_new_ && is_kept(*state)))
      updated.insert(aliases_.class_of(input));
    if (is_merged && state->blob) tied_[state->blob.get()].push_back(input);
  }
  if (updated.empty()) return;
  for (const ValueId input : inputs) {
    if (updated.contains(aliases_.class_of(input))) changing_.insert(input);
  }
}

bool Constants::is_fixed_state(ValueId input) {
  survey_state();
  return program_.state_of(input) != nullptr && !changing_.contains(input);
}

std::span<const ValueId> Constants::holders(const ValueId& input) {
  survey_state();
  const auto tied = tied_.empty() ? tied_.end() : tied_.find(program_.state_of(input)->blob.get());
  if (tied == tied_.end()) return {&input, 1};
  std::vector<ValueId>& all = tied.value();
  std::erase_if(all, [&](ValueId other) { return program_.state_of(other) == nullptr; });
  if (std::ranges::count(all, input) == 0) all.push_back(input);
  return all;
}

inline Constants::Answer Constants::own_answer(ValueId value) {
  const Graph& graph = program_.graph;
  const NodeId node = graph.producer(value);
  if ((aliases_.facts(value) & AliasAnalysis::kWritten) != 0) return Answer::No;
  if (graph.is_call(node))
    return is_pure(graph.op(node), graph.arguments(node)) ? Answer::Open : Answer::No;
  return answer_for_input(value);
}

Constants::Answer Constants::answer_for_input(ValueId value) {
  const Graph& graph = program_.graph;
  const NodeId holder = graph.block(graph.block_of(graph.producer(value))).parent;
  if (!holder) return is_fixed_state(value) ? Answer::Yes : Answer::No;
  const std::optional<SubgraphCall> call = subgraph_call(graph, holder);
  return call && call->control != Control::Loop ? Answer::Open : Answer::No;
}

inline ValueId Constants::source_of(ValueId value, std::size_t position) const {
  const Graph& graph = program_.graph;
  const NodeId node = graph.producer(value);
  if (graph.is_call(node)) {
    const std::span<const Use> operands = graph.operands(node);
    return position < operands.size() ? operands[position].value().id() : ValueId();
  }
  return position == 0 ? operand_for(graph, value) : ValueId();
}

/// The first source that varies settles all that is waiting for it.
inline void Constants::ask(ValueId value) {
  Answer& answer = answers_[value];
  if (answer == Answer::Open) answer = own_answer(value);
  if (answer == Answer::Open) questions_.push_back({value});
  if (answer != Answer::No) return;
  for (const Question& question : questions_) answers_[question.value] = Answer::No;
  questions_.clear();
}

bool Constants::work_out(ValueId value) {
  const Graph& graph = program_.graph;
  if (!graph.is_live(graph.producer(value))) return false;
  answers_.grow_to(graph.value_capacity());
  for (ValueId asked = value; asked || !questions_.empty();) {
    if (!asked) {
      answers_[questions_.back().value] = Answer::Yes;
      questions_.pop_back();
    } else {
      ask(asked);
    }
    asked = questions_.empty() ? ValueId()
                               : source_of(questions_.back().value, questions_.back().answered++);
  }
  return answers_[value] == Answer::Yes;
}

/// A call that has been given a constant may have become one, and then so may its users.
void Constants::reconsider(std::span<const NodeId> placed, std::span<const UseId> rewired) {
  const Graph& graph = program_.graph;
  answers_.grow_to(graph.value_capacity());
  for (const NodeId node : placed) {
    // Most new calls vary with their first operand.
    const std::span<const Use> operands = graph.operands(node);
    const bool inherits =
        !operands.empty() && answers_[operands.front().value().id()] == Answer::No;
    for (const Datum& result : graph.results(node))
      answers_[result.id()] = inherits ? Answer::No : Answer::Open;
  }
  for (const UseId use : rewired) {
    if (varies(graph.user(use))) follow(use);
  }
}

bool Constants::varies(NodeId node) const {
  const Arguments results = program_.graph.results(node);
  return !results.empty() && answers_[results.front().id()] == Answer::No;
}

void Constants::follow(UseId rewired) {
  const Graph& graph = program_.graph;
  for (pending_.push_back(rewired); !pending_.empty();) {
    const UseId use = pending_.pop_back();
    if (!varies(graph.user(use)) || !is_constant(graph.use(use).value().id())) continue;
    for (const Datum& result : graph.results(graph.user(use))) {
      answers_[result.id()] = Answer::Open;
      if (!is_constant(result.id())) break;
      std::ranges::copy(graph.uses(result.id()), std::back_inserter(pending_));
    }
  }
}

bool Constants::is_stored(ValueId value) {
  const State* state = program_.state_of(value);
  if (!policy_.folding || state == nullptr || !state->blob || state->stored == nullptr ||
      !is_constant(value)) {
    return false;
  }
  const auto is_used = [&](ValueId holder) { return program_.graph.is_used(holder); };
  const auto blob_size = static_cast<std::int64_t>(state->blob->size());
  return std::ranges::count_if(holders(value), is_used) <= 1 &&
         proved(equal(state->stored->bytes(), blob_size));
}

}  // namespace reknit::engine
