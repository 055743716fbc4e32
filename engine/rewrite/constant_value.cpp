#include "engine/rewrite/constant_value.h"

#include <fmt/format.h>

#include "engine/eval/recipe.h"
#include "engine/graph/subgraphs.h"
#include "engine/graph/traversal.h"
#include "engine/ops/rounding.h"

namespace reknit::engine {
namespace {

bool may_round_otherwise(const Op& op, Arguments arguments, const Type& result) {
  return category(result.dtype) >= Category::Floating && !is_reproducible(op, arguments);
}

Datum nested_list(const Tensor& tensor, std::size_t dim, std::int64_t& next, Workspace& workspace) {
  if (dim == tensor.sizes().size()) return tensor.get(next++);
  const std::span<Datum> items = workspace.allocate(static_cast<std::size_t>(tensor.sizes()[dim]));
  for (Datum& item : items) item = nested_list(tensor, dim + 1, next, workspace);
  return Datum::list(items);
}

}  // namespace

/// Why `fold` would not compute a value, as a clause; empty if it would.
std::string ConstantValues::obstacle_to(ValueId value) {
  const Graph& graph = rewriter_.graph();
  const auto varies = [&](ValueId source) {
    return graph.is_live(graph.producer(source)) && !rewriter_.constants().is_constant(source);
  };
  // The walk ends at the first value that varies, and at exact ones that an earlier walk has
  // passed.
  const auto is_followed = [&](UseId use) {
    const ValueId source = graph.use(use).value().id();
    return !varies(source) && !exact_.contains(graph.producer(source));
  };
  if (varies(value)) return label_of(graph.producer(value), graph) + " is not constant";

  FlatSet<NodeId> inexact;
  for (const NodeId node : Traversal(graph).upstream(graph.producer(value), is_followed)) {
    const Op& op = graph.op(node);
    const Arguments arguments = graph.arguments(node);
    if (!graph.is_call(node)) continue;
    bool reads_inexact = false;
    for (const Use& operand : graph.operands(node)) {
      const ValueId source = operand.value().id();
      if (varies(source)) return label_of(graph.producer(source), graph) + " is not constant";
      reads_inexact |= inexact.contains(graph.producer(source));
    }
    if (op.is(Trait::Declared) || !can_evaluate(op, arguments, rewriter_.definitions()))
      return fmt::format("`{}` has no kernel", op.name());
    if (graph.is_live(node) &&
        (rewriter_.is_lowered(node) || is_autocast(graph, graph.block_of(node))))
      return label_of(node, graph) + " does not mean what its op says";
    const Type& type = graph.result(node).type();
    if (reads_inexact && is_step_of_floats(op, arguments, type))
      return "it depends on last bits that PyTorch may round differently";
    if (reads_inexact || may_round_otherwise(op, arguments, type)) {
      inexact.insert(node);
    } else if (graph.is_live(node)) {
      exact_.insert(node);
    }
  }
  return {};
}

/// The same number for the same calls on the same inputs. A staged node's id will be another's.
std::size_t ConstantValues::number_of(NodeId root) {
  const Graph& graph = rewriter_.graph();
  const auto is_new = [&](UseId use) {
    return !numbers_.contains(graph.producer(graph.use(use).value().id()));
  };
  if (numbers_.contains(root)) return numbers_[root];
  const std::vector<NodeId> nodes = Traversal(graph).upstream(root, is_new);
  for (const NodeId node : nodes) {
    std::string formula =
        graph.is_call(node) ? graph.op(node).target : std::to_string(node.index());
    spell(Datum::list(graph.arguments(node)), formula);
    numbers_[node] = formulas_.try_emplace(std::move(formula), formulas_.size()).first->second;
  }
  const std::size_t number = numbers_[root];
  for (const NodeId node : nodes) {
    if (!graph.is_live(node)) numbers_.erase(node);
  }
  return number;
}

void ConstantValues::spell(const Datum& datum, std::string& formula) const {
  if (datum.is_list()) {
    formula += '[';
    for (const Datum& item : datum.items()) spell(item, formula);
    formula += ']';
  } else if (datum.is_value()) {
    const Graph& graph = rewriter_.graph();
    formula += '%' + std::to_string(numbers_.at(graph.producer(datum.id()))) + '.' +
               std::to_string(graph.position(datum.id()));
  } else {
    formula += to_string(datum);
  }
  formula += ' ';
}

Datum ConstantValues::compute(ValueId value, Workspace& workspace,
                              std::vector<ValueId>& consulted) {
  workspace.refusal() = obstacle_to(value);
  if (!workspace.refusal().empty()) return Datum::unbound();
  const Graph& graph = rewriter_.graph();
  const std::pair question(number_of(graph.producer(value)), graph.position(value));
  if (const auto known = answers_.find(question); known != answers_.end()) {
    std::ranges::copy(known->second.consulted, std::back_inserter(consulted));
    return known->second.number;
  }

  Recipe recipe(rewriter_.program());
  const Datum copy = recipe.copy(value);
  Evaluator evaluator({.processor = Processor::Cpu, .definitions = &rewriter_.definitions()});
  const std::optional<Contents> contents =
      copy.is_value() ? recipe.compute(copy, evaluator) : std::nullopt;
  if (!contents) {
    workspace.refusal() = "its data cannot be read, or computing it fails";
    return Datum::unbound();
  }
  std::ranges::copy(recipe.state(), std::back_inserter(consulted));
  const Tensor* tensor = std::get_if<Tensor>(&*contents);
  std::int64_t next = 0;
  const Datum result =
      tensor != nullptr ? nested_list(*tensor, 0, next, workspace) : std::get<Datum>(*contents);
  if (result.is_number())
    answers_[question] = {result, {recipe.state().begin(), recipe.state().end()}};
  return result;
}

[[gnu::noinline]] Datum ConstantValues::of(const Datum& constant, Workspace& workspace,
                                           std::vector<ValueId>& consulted) {
  if (constant.is_number()) return constant;
  if (constant.is_value()) return compute(constant.id(), workspace, consulted);
  if (!constant.is_list()) {
    workspace.refusal() = to_string(constant) + " is no constant number or tensor";
    return Datum::unbound();
  }
  const std::span<Datum> items = workspace.arena().copy(constant.items());
  for (Datum& item : items) {
    item = of(item, workspace, consulted);
    if (!item.is_bound()) return item;
  }
  return Datum::list(items);
}

}  // namespace reknit::engine
