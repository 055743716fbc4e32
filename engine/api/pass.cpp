#include "reknit/pass.h"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "dsl/syntax/literals.h"
#include "engine/graph/traversal.h"
#include "engine/io/text/overloads.h"
#include "engine/ops/binding.h"
#include "engine/ops/effects.h"
#include "engine/passes/pass.h"
#include "reknit/error.h"

namespace reknit {
namespace engine {
namespace {

/// Stages the calls that a pass asks for.
class Stager {
 public:
  explicit Stager(const PassContext& context)
      : builder_(context.rewriter.builder()), graph_(context.rewriter.graph()) {
    for (const Op* op : context.declared_ops) overloads_.declare(*op);
    for (const auto& [id, op] : graph_.declared_ops()) overloads_.declare(*op);
  }

  /// Unbound if the builder declines. An op without inference takes the type of `like`.
  Datum stage(const Argument& argument, const Datum& like = Datum::unbound()) {
    if (const auto* call = std::get_if<Call>(&argument)) return stage(*call, like);
    if (const auto* value = std::get_if<Value>(&argument))
      return graph_.value(ValueId(value->id()));
    if (const auto* list = std::get_if<std::vector<Argument>>(&argument)) return stage(*list);
    if (const auto* flag = std::get_if<bool>(&argument)) return Datum::boolean(*flag);
    if (const auto* number = std::get_if<std::int64_t>(&argument)) return Datum::integer(*number);
    if (const auto* number = std::get_if<double>(&argument)) return Datum::real(*number);
    if (const auto* text = std::get_if<std::string>(&argument)) return Datum::string(*text);
    if (std::holds_alternative<std::monostate>(argument)) return Datum::none();
    throw Error("a new call cannot take a subgraph");
  }

 private:
  Datum stage(const std::vector<Argument>& list) {
    const std::span<Datum> items = arena_.allocate<Datum>(list.size());
    std::ranges::transform(list, items.begin(), [&](const Argument& item) { return stage(item); });
    return std::ranges::all_of(items, &Datum::is_bound) ? Datum::list(items) : Datum::unbound();
  }

  Datum stage(const Call& call, const Datum& like) {
    const Datum given = stage(call.arguments);
    if (!given.is_bound()) return given;
    for (const Op* op : overloads_.named(call.op)) {
      const std::span<Datum> arguments = with_defaults(*op, given.items(), arena_);
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (arguments[i].is(Datum::Kind::String) &&
            op->parameters[i].type.base != SchemaType::Base::String)
          arguments[i] = dsl::constant_named(arguments[i].text()).value_or(arguments[i]);
      }
      if (given.items().size() > arguments.size() || !fits(*op, arguments)) continue;
      const Datum outcome = builder_.call(*op, arguments, like);
      if (!call.result || !outcome.is_bound()) return outcome;
      if (outcome.is_list() && *call.result < outcome.items().size())
        return outcome.items()[*call.result];
      throw Error(fmt::format("`{}` has no result {} to pick", call.op, *call.result));
    }
    throw Error(fmt::format(fmt::runtime(overloads_.named(call.op).empty()
                                             ? "there is no op `{}`"
                                             : "no overload of `{}` takes these arguments"),
                            call.op));
  }

  Builder& builder_;
  const Graph& graph_;
  text::Overloads overloads_;
  Arena arena_;
};

void gather_values(const Argument& argument, std::vector<Value>& values) {
  const auto* call = std::get_if<Call>(&argument);
  if (const auto* value = std::get_if<Value>(&argument)) values.push_back(*value);
  if (const auto* list =
          call != nullptr ? &call->arguments : std::get_if<std::vector<Argument>>(&argument)) {
    for (const Argument& item : *list) gather_values(item, values);
  }
}

/// What a pass has plainly relied on: `root`, the calls on the paths to it from `sources`, and the
/// pure producers of what those read and of the sources.
std::vector<NodeId> implied_match(const Graph& graph, const std::vector<Value>& sources,
                                  NodeId root) {
  std::unordered_set<ValueId> starts;
  std::vector<NodeId> producers;
  NodeId earliest = root;
  for (const Value& source : sources) {
    const ValueId value(source.id());
    starts.insert(value);
    producers.push_back(graph.producer(value));
    if (graph.precedes(producers.back(), earliest)) earliest = producers.back();
  }
  const std::vector<NodeId> region = Traversal(graph).upstream(root, [&](UseId use) {
    const ValueId value = graph.use(use).value().id();
    return !starts.contains(value) && graph.precedes(earliest, graph.producer(value));
  });
  std::vector<NodeId> calls;
  for (const NodeId node : region) {
    const auto is_on_path = [&](const Use& operand) {
      return starts.contains(operand.value().id());
    };
    if (node != root && std::ranges::none_of(graph.operands(node), is_on_path)) continue;
    calls.push_back(node);
    for (const Datum& result : graph.results(node)) starts.insert(result.id());
  }
  std::ranges::reverse(calls);
  for (const NodeId call : calls) {
    for (const Use& use : graph.operands(call))
      producers.push_back(graph.producer(use.value().id()));
  }
  std::ranges::copy_if(producers, std::back_inserter(calls), [&](NodeId node) {
    return graph.is_call(node) && is_pure(graph.op(node), graph.arguments(node));
  });
  return calls;
}

}  // namespace
}  // namespace engine

Graph Editor::graph() const { return {context_.rewriter.program(), engine::Graph::kMain.index()}; }

bool Editor::is_constant(const Value& value) const {
  return value.program_ == &context_.rewriter.program() &&
         context_.rewriter.constants().is_constant(engine::ValueId(value.id()));
}

std::optional<std::string> Editor::replace(const Value& result, const Argument& replacement,
                                           const std::vector<Node>& also_matched) {
  using engine::NodeId;
  using engine::ValueId;
  engine::Rewriter& rewriter = context_.rewriter;
  const engine::Graph& graph = rewriter.graph();
  const auto fail = [&](std::string_view cause) {
    throw Error(fmt::format("the pass `{}`: {}", pass_.name, cause));
  };
  const auto require_own = [&](const auto& view) {
    if (view.program_ != &rewriter.program()) fail("it names a part of another program");
    return view.id();
  };
  const engine::Datum old_value = graph.value(ValueId(require_own(result)));
  const NodeId root = graph.producer(old_value.id());
  if (!graph.is_call(root)) fail("only the result of a call can be replaced");

  std::vector<Value> sources;
  engine::gather_values(replacement, sources);
  std::vector<NodeId> named = {root};
  for (const Node& node : also_matched) named.emplace_back(require_own(node));
  for (const Value& value : sources) named.push_back(graph.producer(ValueId(require_own(value))));
  for (const NodeId node : named) {
    if (!graph.is_live(node)) return label_of(node, graph) + " has been removed";
    if (graph.block_of(node) != graph.block_of(root)) fail("it mixes the values of two graphs");
  }

  const dsl::Rule as_rule{.name = pass_.name, .set = pass_.name};
  rewriter.begin({.rule = &as_rule});
  rewriter.add_matched(engine::implied_match(graph, sources, root));
  rewriter.add_matched(std::span(named).subspan(1, also_matched.size()));
  engine::Stager stager(context_);
  bool is_built = false;
  try {
    const engine::Datum new_value = stager.stage(replacement, old_value);
    is_built = new_value.is_bound() && rewriter.replace(old_value, new_value);
  } catch (const std::runtime_error& error) {
    rewriter.abandon();
    fail(error.what());
  }
  const engine::Decline decline = is_built ? rewriter.commit(pass_.name) : rewriter.abandon();
  return decline ? std::optional(describe(decline, graph)) : std::nullopt;
}

}  // namespace reknit
