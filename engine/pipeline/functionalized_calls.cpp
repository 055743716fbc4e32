// The part of declared_ops.h for the calls in `auto_functionalized` and `auto_functionalized_v2`.
// A wrapper takes the op and its arguments by name, and returns the op's results and then new
// versions of what it writes. The second lists those as `_all_bases`, and has an index for each
// name.

#include <ranges>

#include <fmt/format.h>

#include "engine/ops/binding.h"
#include "engine/ops/effects.h"
#include "engine/pipeline/declared_ops.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

/// An archive has JSON for the op, and Python its target.
bool is_wrapper_of(const Graph& graph, NodeId node, const Op& op) {
  const Arguments arguments = graph.arguments(node);
  if (arguments.empty() ||
      (!arguments[0].is(Datum::Kind::Opaque) && !arguments[0].is(Datum::Kind::String)))
    return false;
  const std::string_view text = arguments[0].text();
  return text == op.target || text.find('"' + op.target + '"') != std::string_view::npos;
}

struct Spelled {
  std::vector<Datum> arguments;
  std::vector<Datum> buffers;
};

/// Absent unless each written argument is None or a whole buffer.
std::optional<Spelled> unwrapped_arguments(const Graph& graph, NodeId wrapper, const Op& op) {
  std::size_t taken = 1;
  const auto take = [&](const std::string& name) {
    const std::optional<std::size_t> position = graph.op(wrapper).position_of(name);
    taken += position ? 1 : 0;
    return position ? graph.arguments(wrapper)[*position] : Datum::unbound();
  };
  Spelled spelled;
  const Datum bases = take("_all_bases");
  if (bases.is_list()) spelled.buffers.assign(bases.items().begin(), bases.items().end());
  for (const Parameter& parameter : op.parameters) {
    Datum argument =
        take(parameter.written && bases.is_list() ? fmt::format("_{}_base_index", parameter.name)
                                                  : parameter.name);
    if (parameter.written && argument.is(Datum::Kind::Int)) {
      const auto index = static_cast<std::size_t>(argument.as_int());
      argument = index < spelled.buffers.size() ? spelled.buffers[index] : Datum::unbound();
    } else if (parameter.written && !bases.is_list()) {
      spelled.buffers.push_back(argument);
    }
    spelled.arguments.push_back(argument.is_bound() ? argument
                                                    : parameter.default_value.value_or(argument));
  }
  if (taken != graph.arguments(wrapper).size() ||
      !std::ranges::all_of(spelled.arguments, &Datum::is_bound) || !fits(op, spelled.arguments))
    return std::nullopt;
  return spelled;
}

bool is_own_allocation(const Graph& graph, const Datum& value) {
  const NodeId node = graph.producer(value.id());
  return graph.is_call(node) && aliasing(graph.op(node), graph.arguments(node)) == Aliasing::Fresh;
}

}  // namespace

DeclaredCalls::DeclaredCalls(Program& program, std::span<const Op* const> declared)
    : program_(program), graph_(program.graph) {
  adopt_declared_ops(program, declared);
  if (declared.empty() || !graph_.may_have(Trait::HigherOrder)) return;
  for (std::size_t index = 0, count = graph_.node_capacity(); index < count; ++index) {
    const NodeId node(index);
    if (!graph_.is_live(node) || !graph_.op(node).is(Trait::Functionalizes)) continue;
    const auto wrapped = std::ranges::find_if(declared, [&](const Op* op) {
      return op->is(Trait::Mutating) && !op->is(Trait::MayShare) &&
             is_wrapper_of(graph_, node, *op);
    });
    if (wrapped != declared.end()) unwrap(node, **wrapped);
  }
}

DeclaredCalls::~DeclaredCalls() {
  for (const Unwrapped& unwrapped : unwrapped_ | std::views::reverse) {
    if (graph_.is_live(unwrapped.call)) wrap(unwrapped);
  }
}

/// The wrapper writes to copies, so nothing else may see a buffer.
void DeclaredCalls::unwrap(NodeId wrapper, const Op& op) {
  const std::optional<Spelled> spelled = unwrapped_arguments(graph_, wrapper, op);
  const Arguments results = graph_.results(wrapper);
  if (!spelled || op.returns_list() || results.size() < op.returns.size() + spelled->buffers.size())
    return;
  const Arguments own = results.first(op.returns.size());
  const Arguments filled = results.last(spelled->buffers.size());
  const auto is_private = [&](const Datum& buffer, const Datum& result) {
    return buffer.is_tensor() && result.is_tensor() && is_own_allocation(graph_, buffer) &&
           std::ranges::distance(graph_.uses(buffer.id())) == 1 &&
           same_steps(buffer.type(), result.type());
  };
  const auto is_needed = [&](const Datum& result) { return graph_.is_used(result.id()); };
  const auto is_tagged = [&](const Datum& result) { return program_.tags.contains(result.id()); };
  if (!std::ranges::equal(spelled->buffers, filled, is_private) ||
      std::ranges::any_of(results, is_tagged) || std::any_of(own.end(), filled.begin(), is_needed))
    return;

  const Graph::Checkpoint before = graph_.checkpoint();
  Unwrapped unwrapped{wrapper, graph_.stage(op, spelled->arguments, types_of(own))};
  const std::span<const Use> operands = graph_.operands(unwrapped.call);
  const auto position_of = [&](const Datum& value) {
    return static_cast<std::size_t>(std::ranges::find(operands, value, &Use::value) -
                                    operands.begin());
  };
  for (const Use& use : graph_.operands(wrapper))
    unwrapped.operands.push_back(position_of(use.value()));
  for (const Datum& buffer : spelled->buffers) unwrapped.buffers.push_back(position_of(buffer));
  if (std::ranges::count(unwrapped.operands, operands.size()) != 0) return graph_.roll_back(before);

  graph_.place(unwrapped.call, wrapper, graph_.origin(wrapper));
  for (std::size_t i = 0; i < own.size(); ++i)
    graph_.replace_uses(own[i].id(), graph_.results(unwrapped.call)[i]);
  for (std::size_t i = 0; i < filled.size(); ++i)
    graph_.replace_uses(filled[i].id(), spelled->buffers[i]);
  graph_.erase(wrapper);
  unwrapped_.push_back(std::move(unwrapped));
}

/// It is the very node again, so that a writer finds what was read.
void DeclaredCalls::wrap(const Unwrapped& unwrapped) {
  const auto& [wrapper, call, operands, buffers] = unwrapped;
  const auto operand_at = [&, call = call](std::size_t position) {
    return graph_.operands(call)[position].value();
  };
  // Where a rule has made a view of a buffer, others may read what the call writes.
  if (!std::ranges::all_of(
          buffers, [&](std::size_t at) { return is_own_allocation(graph_, operand_at(at)); })) {
    program_.dialect.functional = false;
    return;
  }
  graph_.place(wrapper, call, graph_.origin(wrapper));
  for (std::size_t i = 0; i < operands.size(); ++i)
    graph_.set_operand(graph_.operand(wrapper, i), operand_at(operands[i]));

  const auto hand_over = [&, call = call](const Datum& value, ValueId result) {
    if (value.type().stride_certainty != Certainty::Guessed &&
        !same_steps(value.type(), graph_.type(result)))
      graph_.retype(result, &value.type());
    const std::vector<UseId> uses(graph_.uses(value.id()).begin(), graph_.uses(value.id()).end());
    for (const UseId use : uses) {
      if (graph_.precedes(call, graph_.user(use))) graph_.set_operand(use, graph_.value(result));
    }
  };
  const Arguments results = graph_.results(wrapper);
  for (std::size_t i = 0; i < graph_.results(call).size(); ++i)
    hand_over(graph_.results(call)[i], results[i].id());
  for (std::size_t i = 0; i < buffers.size(); ++i)
    hand_over(operand_at(buffers[i]), results.last(buffers.size())[i].id());
  graph_.erase(call);
}

}  // namespace reknit::engine
