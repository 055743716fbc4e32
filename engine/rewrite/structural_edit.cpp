#include "engine/rewrite/structural_edit.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/graph/subgraphs.h"
#include "engine/ops/op_table.h"

namespace reknit::engine {
namespace {

bool is_subgraph(const Datum& argument) { return argument.is(Datum::Kind::Block); }

/// How many arguments a call has up to its last subgraph. Its operands follow.
std::size_t operands_start(Arguments arguments) {
  return static_cast<std::size_t>(
      arguments.rend() - std::ranges::find_if(arguments | std::views::reverse, is_subgraph));
}

std::vector<Datum> operands_of(Arguments arguments) {
  std::vector<Datum> operands;
  for_each_leaf(arguments.subspan(operands_start(arguments)),
                [&](const Datum& leaf) { operands.push_back(leaf); });
  return operands;
}

std::vector<Datum> unflagged(Arguments items, const std::vector<bool>& flags) {
  std::vector<Datum> left;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!flags[i]) left.push_back(items[i]);
  }
  return left;
}

/// The entry of a map, which the log will put back as it is now.
template <class Map>
auto& logged_entry(Map& map, typename Map::key_type key, UndoLog& log) {
  const auto [entry, is_new] = map.try_emplace(key);
  if (is_new) {
    log.emplace_back([&map, key] { map.erase(key); });
  } else {
    log.emplace_back([&map, key, old = entry->second] { map[key] = old; });
  }
  return entry->second;
}

}  // namespace

StructuralEdit::StructuralEdit(Rewriter& rewriter)
    : rewriter_(rewriter), program_(rewriter.program()), graph_(program_.graph) {
  rewriter.begin({.structural = true});
}

void StructuralEdit::commit(std::string_view name, std::size_t count) {
  rewriter_.commit(name, count);
  rewriter_.begin({.structural = true});
}

State& StructuralEdit::edit_state(ValueId input) {
  return logged_entry(program_.signature.state, input, rewriter_.undo_log_);
}

Tags& StructuralEdit::edit_tags(ValueId value) {
  return logged_entry(program_.tags, value, rewriter_.undo_log_);
}

bool StructuralEdit::substitute(std::span<const Replacement> replacements, Relation relation) {
  if (!rewriter_.gate().admits_layouts(replacements, relation)) return false;
  for (const Replacement& replacement : replacements) redirect(replacement);
  rewriter_.retype(rewriter_.gate().layout());
  return true;
}

void StructuralEdit::redirect(const Replacement& replacement) {
  const auto& [old_value, new_value] = replacement;
  if (program_.tags.contains(old_value.id())) {
    edit_tags(new_value.id()).merge(Tags(program_.tags.at(old_value.id())));
    rewriter_.changes_.relabeled.push_back(new_value.id());
  }
  if (new_value.is_tensor()) rewriter_.aliases_.replacing(old_value.id(), new_value.id());
  rewriter_.redirect({old_value, graph_.value(new_value.id())});
}

Datum StructuralEdit::add_input(BlockId block, const Type& type, std::string_view name,
                                std::size_t position) {
  const Datum input = graph_.add_input(block, &type, position);
  graph_.set_name(input.id(), name);
  rewriter_.aliases_.placed(graph_.producer(input.id()));
  return input;
}

Datum StructuralEdit::add_state(State state) {
  const std::vector<ValueId>& inputs = graph_.block(Graph::kMain).inputs;
  if (!trailing_arguments_) {
    const auto last_state = std::ranges::find_if(inputs | std::views::reverse, [&](ValueId input) {
      return program_.signature.state.contains(input);
    });
    trailing_arguments_ = std::min(static_cast<std::size_t>(last_state - inputs.rbegin()),
                                   inputs.size() - program_.signature.token_count());
  }
  const Datum input =
      add_input(Graph::kMain, *state.stored, state.path, inputs.size() - *trailing_arguments_);
  edit_state(input.id()) = std::move(state);
  return input;
}

void StructuralEdit::sort_state() {
  const std::vector<ValueId>& inputs = graph_.block(Graph::kMain).inputs;
  std::vector<ValueId> state;
  std::ranges::copy_if(inputs, std::back_inserter(state),
                       [&](ValueId input) { return program_.signature.state.contains(input); });
  std::ranges::stable_sort(state, {},
                           [&](ValueId input) { return program_.signature.state.at(input).kind; });
  std::vector<ValueId> sorted = inputs;
  auto next = state.begin();
  for (ValueId& input : sorted) input = program_.signature.state.contains(input) ? *next++ : input;
  graph_.reorder_inputs(Graph::kMain, std::move(sorted));
}

void StructuralEdit::rename_state(ValueId input, std::string path) {
  edit_state(input).path = std::move(path);
}

void StructuralEdit::freeze(ValueId parameter) {
  const auto frozen = [&](Type type) {
    type.requires_grad = false;
    return program_.types.intern(type);
  };
  graph_.retype(parameter, frozen(graph_.type(parameter)));
  State& state = edit_state(parameter);
  if (state.stored != nullptr) state.stored = frozen(*state.stored);
}

std::vector<Datum> StructuralEdit::add_arguments(std::span<const ValueId> models) {
  const std::vector<ValueId>& inputs = graph_.block(Graph::kMain).inputs;
  std::size_t position = program_.signature.token_count();
  while (position < inputs.size() && program_.signature.state.contains(inputs[position]))
    ++position;
  trailing_arguments_.reset();
  std::vector<Datum> arguments;
  for (const ValueId model : models) {
    arguments.push_back(
        add_input(Graph::kMain, graph_.type(model), graph_.name(model), position++));
  }
  return arguments;
}

void StructuralEdit::remove_state(std::vector<ValueId> inputs) {
  std::ranges::sort(inputs);
  for (const ValueId input : inputs | std::views::reverse) {
    rewriter_.notify([node = graph_.producer(input)](RewriteListener& to) { to.erasing(node); });
    edit_state(input);
    program_.signature.state.erase(input);
    if (program_.tags.contains(input)) edit_tags(input).clear();
    program_.tags.erase(input);
  }
  graph_.erase_inputs(Graph::kMain, std::move(inputs));
}

Datum StructuralEdit::pass_into(BlockId block, const Datum& input) {
  const NodeId call = graph_.block(block).parent;
  if (!call) return input;
  if (!passed_[block].contains(input.id())) {
    missing_operands_.emplace_back(call, pass_into(graph_.block_of(call), input));
    const Arguments arguments = graph_.arguments(call);
    for (auto at = std::ranges::find_if(arguments, is_subgraph);
         at != arguments.end() && is_subgraph(*at); ++at) {
      const BlockId sibling = at->as_block();
      passed_[sibling][input.id()] = add_input(sibling, input.type(), graph_.name(input.id()),
                                               graph_.block(sibling).inputs.size());
    }
  }
  return passed_[block][input.id()];
}

void StructuralEdit::complete_calls() {
  std::ranges::stable_sort(missing_operands_, {}, &std::pair<NodeId, Datum>::first);
  for (auto at = missing_operands_.begin(); at != missing_operands_.end();) {
    const NodeId call = at->first;
    std::vector<Datum> operands = operands_of(graph_.arguments(call));
    for (; at != missing_operands_.end() && at->first == call; ++at) operands.push_back(at->second);
    rebuild_call(call, operands, graph_.results(call));
  }
  missing_operands_.clear();
}

void StructuralEdit::narrow_call(NodeId call, const std::vector<bool>& operands,
                                 const std::vector<bool>& results) {
  const SubgraphCall parts = *subgraph_call(graph_, call);
  for (const BlockId block : parts.blocks) {
    if (std::ranges::count(results, true) != 0) {
      rewriter_.changes_.erased.push_back(graph_.block(block).last);
      graph_.set_outputs(block, unflagged(graph_.outputs(block), results));
      rewriter_.changes_.placed.push_back(graph_.block(block).last);
    }
    std::vector<ValueId> dropped;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (operands[i]) dropped.push_back(graph_.block(block).inputs[i]);
    }
    graph_.erase_inputs(block, std::move(dropped));
    rewriter_.aliases_.placed(graph_.block(block).last);
  }
  rebuild_call(call, unflagged(parts.operands, operands), unflagged(graph_.results(call), results));
}

/// A higher-order op has no schema, so other operands or results make it another op.
void StructuralEdit::rebuild_call(NodeId call, Arguments operands, Arguments results) {
  const Op& op = graph_.op(call);
  const Arguments old_arguments = graph_.arguments(call);
  const std::size_t start = operands_start(old_arguments);
  std::vector<Datum> arguments(old_arguments.begin(),
                               old_arguments.begin() + static_cast<std::ptrdiff_t>(start));
  std::vector<Parameter> parameters = op.parameters;
  if (start < old_arguments.size() && old_arguments[start].is_list()) {
    arguments.push_back(Datum::list(operands));
  } else {
    arguments.insert(arguments.end(), operands.begin(), operands.end());
    parameters.resize(start);
    parameters.resize(arguments.size());
  }
  const std::vector<SchemaType> as_tuple = {{.base = SchemaType::Base::Tensor, .list = true}};
  const bool same_results = results.size() == graph_.results(call).size();
  rebuild(call, opaque_op(op.target, std::move(parameters), same_results ? op.returns : as_tuple),
          arguments, results);
}

void StructuralEdit::rebuild(NodeId node, const Op& op, Arguments arguments, Arguments results) {
  const NodeId rebuilt = graph_.stage(op, arguments, types_of(results));
  const OriginId origin = graph_.origin(node);
  graph_.place(rebuilt, node, origin);
  if (program_.is_original(node)) {
    program_.originals[origin] = rebuilt;
    rewriter_.undo_log_.emplace_back(
        [&program = program_, origin, node] { program.originals[origin] = node; });
  }
  if (const auto pin = program_.pins.find(node); pin != program_.pins.end())
    program_.pins.emplace(rebuilt, pin->second);
  rewriter_.aliases_.placed(rebuilt);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Datum& result = graph_.results(rebuilt)[i];
    graph_.set_name(result.id(), graph_.name(results[i].id()));
    redirect({results[i], result});
  }
  rewriter_.announce(rebuilt);
  erase(node);
}

/// The inputs of a subgraph with the operands of its call, then the call's results with the
/// subgraph's outputs, where they are used.
std::vector<Replacement> StructuralEdit::seams(NodeId call, BlockId block) const {
  std::vector<Replacement> pairs;
  const auto join = [&](ValueId old_value, const Datum& new_value) {
    if (graph_.is_used(old_value)) pairs.push_back({graph_.value(old_value), new_value});
  };
  const std::vector<Datum> operands = operands_of(graph_.arguments(call));
  for (std::size_t i = 0; i < operands.size(); ++i)
    join(graph_.block(block).inputs[i], operands[i]);
  const Arguments results = graph_.results(call);
  for (std::size_t i = 0; i < results.size(); ++i) join(results[i].id(), graph_.outputs(block)[i]);
  return pairs;
}

bool StructuralEdit::can_inline(NodeId call, BlockId block) {
  if (graph_.outputs(block).size() != graph_.results(call).size()) return false;
  return std::ranges::all_of(seams(call, block), [&](const Replacement& seam) {
    return seam.new_value.is_value() &&
           interchangeable(seam.old_value.type(), seam.new_value.type()) &&
           rewriter_.gate().admits_layouts(std::array{seam}, Relation::SameTensor);
  });
}

void StructuralEdit::inline_call(NodeId call, BlockId block) {
  const std::vector<Replacement> pairs = seams(call, block);
  std::vector<NodeId> moved;
  for (const NodeId node : graph_.nodes(block)) {
    if (graph_.is_call(node)) moved.push_back(node);
  }
  for (const NodeId node : moved) {
    rewriter_.notify([node](RewriteListener& listener) { listener.erasing(node); });
    rewriter_.changes_.erased.push_back(node);
    rewriter_.aliases_.erasing(node);
  }
  for (const auto& [old_value, new_value] : pairs) {
    if (graph_.producer(old_value.id()) != call)
      rewriter_.aliases_.bind(old_value.id(), new_value.id());
  }
  for (const NodeId node : moved) {
    graph_.move(node, call);
    rewriter_.aliases_.placed(node);
  }
  graph_.set_outputs(block, {});
  // Results first, since an output may be an input. The strides that flow here are those that did
  // flow at run time, so a user that objects to them has only its record wrong.
  for (const Replacement& seam : pairs | std::views::reverse) {
    const ValueId old_value = seam.old_value.id();
    const ValueId new_value = seam.new_value.id();
    if (graph_.is_call(graph_.producer(new_value)) && is_output(graph_, old_value) &&
        graph_.producer(old_value) == call && !graph_.name(old_value).empty()) {
      graph_.set_name(new_value, graph_.name(old_value));
    }
    const std::array current = {Replacement{graph_.value(old_value), graph_.value(new_value)}};
    if (!substitute(current, Relation::SameTensor)) redirect(current.front());
  }
  for (const NodeId node : moved) {
    rewriter_.announce(node);
    rewriter_.orphans_.push_back(node);
  }
  erase(call);
}

void StructuralEdit::move_value(ValueId value, Device device) {
  Type type = graph_.type(value);
  type.device = device;
  graph_.retype(value, program_.types.intern(type));
  rewriter_.changes_.relabeled.push_back(value);
  const State* state = program_.state_of(value);
  if (state == nullptr || state->stored == nullptr) return;
  Type stored = *state->stored;
  stored.device = device;
  edit_state(value).stored = program_.types.intern(stored);
}

}  // namespace reknit::engine
