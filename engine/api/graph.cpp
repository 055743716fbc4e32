#include "reknit/graph.h"

#include <algorithm>

#include "engine/io/text/text.h"

namespace reknit {
namespace {

using engine::BlockId;
using engine::Datum;
using engine::NodeId;
using engine::ValueId;

std::vector<Argument> published(const engine::Program& program, engine::Arguments data);

Argument published(const engine::Program& program, const Datum& datum) {
  using enum Datum::Kind;
  switch (datum.kind()) {
    case None: return {};
    case Bool: return datum.as_bool();
    case Int: return datum.as_int();
    case Float: return datum.as_float();
    case String:
    case Opaque: return std::string(datum.text());
    case Device: return name_of(datum.as_device());
    case List: return published(program, datum.items());
    case Value: return reknit::Value(program, datum.id().index());
    case Block: return Graph(program, datum.as_block().index());
    default: return to_string(datum);
  }
}

std::vector<Argument> published(const engine::Program& program, engine::Arguments data) {
  std::vector<Argument> arguments;
  for (const Datum& datum : data) arguments.push_back(published(program, datum));
  return arguments;
}

/// A view for each id that `project` finds among `items`.
template <class View, class Project = std::identity>
std::vector<View> views_of(const engine::Program& program, const auto& items,
                           Project project = {}) {
  std::vector<View> views;
  views.reserve(std::ranges::distance(items));
  for (const auto& item : items) views.emplace_back(program, std::invoke(project, item).index());
  return views;
}

}  // namespace

std::string Value::name() const { return std::string(program().graph.name(ValueId(id()))); }
std::string Value::type() const { return print_type(program().graph.type(ValueId(id()))); }

std::optional<Value::Tensor> Value::tensor() const {
  const engine::Type& type = program().graph.type(ValueId(id()));
  if (!type.is_tensor() || !type.rank_is_sure() || !type.dtype_is_sure) return std::nullopt;
  Tensor tensor{std::string(name_of(type.dtype)), name_of(type.device)};
  for (const engine::Size size : type.sizes)
    tensor.shape.push_back(size.is_static() ? std::optional(size.value()) : std::nullopt);
  return tensor;
}

std::optional<Value::State> Value::state() const {
  const engine::State* state = program().state_of(ValueId(id()));
  if (state == nullptr) return std::nullopt;
  return State{state->path, state->blob ? state->blob->size() : 0};
}

std::optional<Node> Value::producer() const {
  const NodeId node = program().graph.producer(ValueId(id()));
  return program().graph.is_call(node) ? std::optional(Node(program(), node.index()))
                                       : std::nullopt;
}

std::vector<Node> Value::users() const {
  const engine::Graph& graph = program().graph;
  std::vector<NodeId> users;
  for (const engine::UseId use : graph.uses(ValueId(id()))) {
    if (graph.is_call(graph.user(use))) users.push_back(graph.user(use));
  }
  std::ranges::sort(users, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
  users.erase(std::ranges::unique(users).begin(), users.end());
  return views_of<Node>(program(), users);
}

bool Value::is_output() const { return engine::is_output(program().graph, ValueId(id())); }

std::string Node::op() const { return program().graph.op(NodeId(id())).name(); }
bool Node::is_live() const { return program().graph.is_live(NodeId(id())); }

std::vector<Argument> Node::arguments() const {
  return published(program(), program().graph.arguments(NodeId(id())));
}

std::vector<std::string> Node::parameters() const {
  std::vector<std::string> names;
  for (const engine::Parameter& parameter : program().graph.op(NodeId(id())).parameters)
    names.push_back(parameter.name);
  return names;
}

std::vector<Value> Node::operands() const {
  return views_of<Value>(program(), program().graph.operands(NodeId(id())),
                         [](const engine::Use& use) { return use.value().id(); });
}

std::vector<Value> Node::results() const {
  return views_of<Value>(program(), program().graph.results(NodeId(id())), &Datum::id);
}

std::vector<Value> Graph::inputs() const {
  return views_of<Value>(program(), program().graph.block(BlockId(id())).inputs);
}

std::vector<Node> Graph::nodes() const {
  std::vector<Node> calls = views_of<Node>(program(), program().graph.nodes(BlockId(id())));
  std::erase_if(calls,
                [&](const Node& node) { return !program().graph.is_call(NodeId(node.id())); });
  return calls;
}

std::vector<Argument> Graph::outputs() const {
  if (!program().graph.block(BlockId(id())).last) return {};  // It went with its call.
  return published(program(), program().graph.outputs(BlockId(id())));
}

std::vector<Graph> Graph::subgraphs() const {
  const std::vector<BlockId> blocks = program().graph.live_blocks(BlockId(id()));
  return views_of<Graph>(program(), std::span(blocks).subspan(1));
}

}  // namespace reknit
