#include "engine/passes/relocation.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/graph/subgraphs.h"
#include "engine/ops/effects.h"

namespace reknit::engine {
namespace {

/// The outputs that a grad-mode or autocast region hands on as its results. None for another call.
Arguments region_outputs(const Graph& graph, NodeId holder) {
  const std::optional<SubgraphCall> call = subgraph_call(graph, holder);
  if (!call || call->control == Control::Cond || call->control == Control::Loop) return {};
  const Arguments outputs = graph.outputs(call->blocks.front());
  return outputs.size() == graph.results(holder).size() ? outputs : Arguments();
}

}  // namespace

ValueId memory_behind(ValueId value, const Rewriter& rewriter) {
  const Graph& graph = rewriter.graph();
  while (true) {
    value = rewriter.aliases().storage_of(value);
    const NodeId producer = graph.producer(value);
    Datum source;
    if (graph.is_call(producer)) {
      const Arguments outputs = region_outputs(graph, producer);
      if (!outputs.empty()) source = outputs[graph.position(value)];
    } else if (const NodeId holder = graph.block(graph.block_of(producer)).parent) {
      const std::optional<SubgraphCall> call = subgraph_call(graph, holder);
      const std::size_t position = input_position(graph, value);
      if (call && passes_through(graph, holder, *call, position)) source = call->operands[position];
    }
    if (!source.is_tensor()) return value;
    value = source.id();
  }
}

Relocation::Relocation(Program& program, ValueId flag, bool moves_persistent)
    : program_(program),
      graph_(program.graph),
      flag_(*program.state_of(flag)),
      flag_type_(graph_.type(flag)),
      moves_persistent_(moves_persistent) {
  include(graph_.value(flag), {});
  for (std::size_t i = 0; i < members_.size() && reason_.empty(); ++i) {
    const Member member = members_[i];
    follow_producer(member);
    for (const UseId use : graph_.uses(member.value)) follow_use(use, member.link);
  }
}

void Relocation::apply(StructuralEdit& edits) const {
  for (const Member& member : members_) edits.move_value(member.value, {});
  for (const NodeId call : calls_) {
    std::vector<Datum> arguments(graph_.arguments(call).begin(), graph_.arguments(call).end());
    const auto named = std::ranges::find(arguments, Datum::Kind::Device, &Datum::kind);
    if (named == arguments.end() || named->as_device().is_cpu()) continue;
    *named = Datum::of(Device());
    edits.rebuild(call, graph_.op(call), arguments, graph_.results(call));
  }
}

void Relocation::refuse(NodeId link) {
  if (!reason_.empty()) return;
  reason_ = link ? fmt::format("{} would then mix devices", label_of(link, graph_))
                 : "its memory is also seen where that device is expected";
}

/// A value with more elements than the flag is work for the GPU.
void Relocation::include(const Datum& value, NodeId link) {
  if (!value.is_tensor() || value.type().device.is_cpu()) return;
  const Type& type = value.type();
  if (type.device != flag_type_.device ||
      (link && !proved(at_most(type.numel(), flag_type_.numel())))) {
    refuse(link);
  } else if (included_.insert(value.id()).second) {
    members_.push_back({value.id(), link});
  }
}

void Relocation::follow_producer(const Member& member) {
  const auto [value, link] = member;
  const NodeId producer = graph_.producer(value);
  if (graph_.has_blocks(producer)) {
    follow_result(producer, graph_.position(value), link);
  } else if (graph_.is_call(producer)) {
    follow_call(producer, link);
  } else if (const NodeId holder = graph_.block(graph_.block_of(producer)).parent) {
    follow_operand(holder, input_position(graph_, value), link);
  } else if (const State* state = program_.state_of(value)) {
    follow_state(*state, member);
  } else {
    refuse(link);
  }
}

void Relocation::follow_state(const State& state, const Member& member) {
  using enum State::Kind;
  const std::string subject =
      &state == &flag_ ? "it" : fmt::format("it is tied to `{}`, which", state.path);
  if (member.link && state.kind != Constant && &state != &flag_) {
    refuse(member.link);
  } else if (state.kind == Parameter) {
    reason_ = subject + " is a parameter";
  } else if (state.kind == Buffer && !moves_persistent_) {
    reason_ = subject + " is a persistent buffer, and cond_predicate.persistent is off";
  }
  for (const ValueId input : graph_.block(Graph::kMain).inputs) {
    const State* other = program_.state_of(input);
    if (other != nullptr && state.blob && other->blob == state.blob)
      include(graph_.value(input), member.link);
  }
  for (std::size_t i = 0; i < program_.signature.outputs.size(); ++i) {
    const Datum& update = graph_.outputs(Graph::kMain)[i];
    if (program_.signature.outputs[i].mutated == member.value && update.is_value())
      include(update, graph_.producer(update.id()));
  }
}

void Relocation::follow_use(UseId use, NodeId link) {
  const NodeId user = graph_.user(use);
  const Datum* argument = graph_.use(use).argument;
  if (graph_.has_blocks(user)) {
    // Ahead of the subgraphs there is only a predicate.
    std::size_t position = 0;
    bool is_operand = false;
    for_each_leaf(graph_.arguments(user), [&](const Datum& leaf) {
      if (leaf.is(Datum::Kind::Block)) {
        is_operand = true;
      } else if (is_operand) {
        if (&leaf == argument) follow_operand(user, position, link);
        ++position;
      }
    });
    if (!subgraph_call(graph_, user)) refuse(link ? link : user);
  } else if (graph_.is_call(user)) {
    follow_call(user, link);
  } else {
    const BlockId block = graph_.block_of(user);
    const auto position = static_cast<std::size_t>(argument - graph_.outputs(block).data());
    if (block != Graph::kMain) {
      follow_result(graph_.block(block).parent, position, link);
    } else if (!included_.contains(program_.signature.outputs[position].mutated)) {
      refuse(link);
    }
  }
}

void Relocation::follow_operand(NodeId holder, std::size_t position, NodeId link) {
  const std::optional<SubgraphCall> call = subgraph_call(graph_, holder);
  if (!call || !passes_through(graph_, holder, *call, position)) {
    refuse(link ? link : holder);
    return;
  }
  include(call->operands[position], link);
  for (const BlockId block : call->blocks)
    include(graph_.value(graph_.block(block).inputs[position]), link);
}

void Relocation::follow_result(NodeId holder, std::size_t position, NodeId link) {
  const Arguments outputs = region_outputs(graph_, holder);
  if (outputs.empty()) {
    refuse(link ? link : holder);
    return;
  }
  include(outputs[position], link);
  include(graph_.results(holder)[position], link);
}

void Relocation::follow_call(NodeId call, NodeId link) {
  if (!followed_.insert(call).second) return;
  calls_.push_back(call);
  const Op& op = graph_.op(call);
  const Arguments arguments = graph_.arguments(call);
  const NodeId blame = link ? link : call;
  const Aliasing sharing = aliasing(op, arguments);
  // Only ATen is sure to have kernels for the CPU. A `to` that copies now may not there.
  const bool is_portable =
      op.is(Trait::Aten) &&
      (is_pure(op, arguments) || is_in_place(graph_, call) || op.is(Trait::Assertion)) &&
      aliasing(op, on_cpu(arguments)) == sharing;
  if (!is_portable) refuse(blame);

  const bool views_member = sharing == Aliasing::View && arguments.front().is_value() &&
                            included_.contains(arguments.front().id());
  for (const Use& operand : graph_.operands(call)) {
    if (!included_.contains(operand.value().id())) include(operand.value(), blame);
  }
  for (const Datum& result : graph_.results(call)) {
    if (!included_.contains(result.id())) include(result, views_member ? link : blame);
  }
}

Arguments Relocation::on_cpu(Arguments arguments) {
  return map_leaves(arguments, scratch_, [&](const Datum& leaf) {
    if (leaf.is(Datum::Kind::Device)) return Datum::of(Device());
    if (!leaf.is_tensor()) return leaf;
    Type type = leaf.type();
    type.device = {};
    return Datum::value(leaf.id(), program_.types.intern(type));
  });
}

}  // namespace reknit::engine
