#include "engine/passes/fold/state_dict.h"

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "engine/support/spelling.h"

namespace reknit::engine {
namespace {

bool is_trainable(const State& state) {
  return state.kind == State::Kind::Parameter && state.stored != nullptr &&
         state.stored->requires_grad;
}

}  // namespace

std::string folded_name(std::string_view source) {
  return std::string(kFolded).append(source.starts_with('_') ? "" : "_").append(source);
}

StateDict::StateDict(Rewriter& rewriter)
    : rewriter_(rewriter),
      program_(rewriter.program()),
      first_new_node_(program_.graph.node_capacity()) {
  std::ranges::copy_if(program_.graph.block(Graph::kMain).inputs, std::back_inserter(entries_),
                       [&](ValueId input) {
                         const State* state = program_.state_of(input);
                         return state != nullptr && state->is_in_state_dict();
                       });
  for (const ValueId input : entries_) {
    if (is_trainable(*program_.state_of(input))) trainable_.insert(input);
  }
}

/// Kinds are ordered, so that the least of its sources' is that of a value. A float that takes its
/// dtype from another tensor, as `zeros_like` does and as a rule may have, must follow `.to()` too.
std::vector<State::Kind> StateDict::fold(const ConstantNodes& constants,
                                         std::span<const ValueId> values) {
  using enum State::Kind;
  const Graph& graph = program_.graph;
  SparseTable<ClassId, std::optional<State::Kind>>
      kinds;  // By class, which covers writes and views.
  const auto kind_of = [&](ValueId value) {
    if (const ValueId input = constants.state_behind(value)) {
      const State& state = *program_.state_of(input);
      is_folded_[input] = true;
      folded_trainable_ |= is_trainable(state);
      return state.kind == Constant || is_new(input) ? state.kind : Buffer;
    }
    return kinds.at(constants.aliases().class_of(value)).value_or(Constant);
  };

  std::vector<NodeId> producers;
  for (const ValueId value : values) producers.push_back(graph.producer(value));
  for (const NodeId node : constants.with_sources(producers)) {
    State::Kind kind = Constant;
    bool follows = node.index() >= first_new_node_ && graph.operands(node).empty();
    for (const Use& operand : graph.operands(node)) {
      if (!constants.needs_only_type(node, operand.value())) {
        kind = std::min(kind, kind_of(operand.value().id()));
      } else if (std::ranges::count(graph.arguments(node), Datum::Kind::DType, &Datum::kind) == 0) {
        follows = true;
      }
    }
    for (const Datum& result : graph.results(node)) {
      const bool is_float =
          result.is_tensor() && category(result.type().dtype) >= Category::Floating;
      std::optional<State::Kind>& known = kinds[constants.aliases().class_of(result.id())];
      known =
          std::min({known.value_or(kind), kind, follows && is_float ? TransientBuffer : Constant});
    }
  }
  std::vector<State::Kind> found;
  for (const ValueId value : values) found.push_back(kind_of(value));
  added_buffers_ |= std::ranges::count(found, Constant) != std::ssize(found);
  return found;
}

std::vector<std::string> StateDict::finish() {
  for (const ValueId input : rewriter_.decisive_state()) {
    is_folded_[input] = true;
    folded_trainable_ |= trainable_.contains(input);
  }
  StructuralEdit edits(rewriter_);
  const auto is_held = [&](ValueId input) { return program_.signature.state.contains(input); };
  auto left = static_cast<std::size_t>(std::ranges::count_if(entries_, std::not_fn(is_held)));
  const auto now = std::ranges::count_if(
      program_.signature.state, [](const auto& entry) { return entry.second.is_in_state_dict(); });
  // With the old keys, a strict load would succeed, and change only some uses of a weight.
  if (left == 0 &&
      std::ranges::any_of(entries_, [&](ValueId input) { return is_folded_.at(input); }) &&
      std::cmp_equal(now, entries_.size())) {
    FlatSet<std::string> paths;
    for (const auto& [input, state] : program_.signature.state) paths.insert(state.path);
    for (const ValueId input : entries_) {
      if (!is_folded_.at(input)) continue;
      std::string path = program_.state_of(input)->path;
      const std::size_t name = path.rfind('.') + 1;
      while (!paths.insert(path).second)
        path.replace(name, path.size(), folded_name(path.substr(name)));
      edits.rename_state(input, std::move(path));
      ++left;
    }
  }
  std::vector<std::string> notes;
  if (left > 0) notes.push_back(counted(left, "weight") + " left the state dict");
  if (folded_trainable_) freeze_parameters(edits, notes);
  if (added_buffers_) edits.sort_state();
  edits.commit();
  return notes;
}

/// Training would change the others, and leave the folded ones behind.
void StateDict::freeze_parameters(StructuralEdit& edits, std::vector<std::string>& notes) {
  std::size_t frozen = 0;
  for (const ValueId input : entries_) {
    const State* state = program_.state_of(input);
    if (state == nullptr || !is_trainable(*state) || rewriter_.constants().is_kept(*state))
      continue;
    edits.freeze(input);
    ++frozen;
  }
  if (frozen > 0) {
    notes.push_back(fmt::format("{} frozen, since others are folded; `keep` leaves them trainable",
                                counted(frozen, "parameter") + (frozen == 1 ? " is" : " are")));
  }
}

}  // namespace reknit::engine
