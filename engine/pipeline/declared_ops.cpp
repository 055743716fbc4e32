#include "engine/pipeline/declared_ops.h"

#include <algorithm>

#include "engine/ops/binding.h"

namespace reknit::engine {
namespace {

/// The arguments of an unknown call, in the order of the declared op's parameters.
std::optional<std::vector<Datum>> rebind(const Op& spelled, Arguments given, const Op& declared) {
  std::vector<std::string_view> keywords;
  for (const Parameter& parameter : spelled.parameters) {
    if (parameter.keyword_only || !keywords.empty()) keywords.emplace_back(parameter.name);
  }
  const Placement placement = place_arguments(declared, given.size() - keywords.size(), keywords);
  if (!placement.problem.empty()) return std::nullopt;
  std::vector<Datum> arguments;
  for (const int source : placement.sources) {
    const std::optional<Datum>& omitted = declared.parameters[arguments.size()].default_value;
    arguments.push_back(source == Placement::kOmitted ? omitted.value_or(Datum())
                                                      : given[static_cast<std::size_t>(source)]);
  }
  return fits(declared, arguments) ? std::optional(arguments) : std::nullopt;
}

void adopt(Program& program, NodeId node, const Op& declared) {
  Graph& graph = program.graph;
  const auto arguments = rebind(graph.op(node), graph.arguments(node), declared);
  const Arguments results = graph.results(node);
  if (!arguments || (!declared.returns_list() && declared.returns.size() != results.size())) return;
  std::vector<const Type*> types;
  for (const Datum& result : results) types.push_back(&result.type());
  const NodeId known = graph.stage(declared, *arguments, types);
  const OriginId origin = graph.origin(node);
  graph.place(known, node, origin);
  if (origin) program.origins[origin].node = known;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Datum& result = graph.results(known)[i];
    graph.set_name(result.id(), graph.name(results[i].id()));
    graph.replace_uses(results[i].id(), result);
    if (auto tags = program.tags.extract(results[i].id()))
      program.tags[result.id()] = std::move(tags.mapped());
  }
  graph.erase(node);
}

}  // namespace

void adopt_declared_ops(Program& program, std::span<const Op* const> declared) {
  if (declared.empty()) return;
  const Graph& graph = program.graph;
  for (const BlockId block : graph.live_blocks()) {
    for (NodeId next = graph.block(block).first; next;) {
      const NodeId node = std::exchange(next, graph.next(next));
      const Op& op = graph.op(node);
      if (graph.has_blocks(node) || (!op.is(Trait::Opaque) && !op.is(Trait::Declared))) continue;
      const auto schema = std::ranges::find(declared, op.target, &Op::target);
      if (schema != declared.end() && *schema != &op) adopt(program, node, **schema);
    }
  }
}

}  // namespace reknit::engine
