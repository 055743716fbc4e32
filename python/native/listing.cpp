#include "python/native/listing.h"

#include <algorithm>

#include "engine/ops/effects.h"
#include "python/native/objects.h"
#include "python/native/reader.h"

namespace reknit::python {

using namespace engine;  // NOLINT(google-build-using-namespace)

namespace {

/// None if one operand has been replaced in two ways, which its source could not spell.
nb::object substitutes_in(const Mirror& mirror, const Mirror::Reading& reading) {
  const std::span<const Use> operands = mirror.program.graph.operands(reading.node);
  const auto read = std::span(mirror.read_operands).subspan(reading.first_operand, operands.size());
  nb::dict substitutes;
  for (std::size_t i = 0; i < read.size(); ++i) {
    const ValueId now = operands[i].value().id();
    if (now != read[i]) substitutes[nb::int_(read[i].index())] = now.index();
  }
  for (std::size_t i = 0; i < read.size() && !substitutes.empty(); ++i) {
    const nb::int_ key(read[i].index());
    if (nb::cast<std::size_t>(substitutes.get(key, key)) != operands[i].value().id().index()) {
      return nb::none();
    }
  }
  return substitutes;
}

}  // namespace

ListedCall list_call(const Mirror& mirror, NodeId node) {
  const Graph& graph = mirror.program.graph;
  const Op& op = graph.op(node);
  const Arguments arguments = graph.arguments(node);
  ListedCall call{.node = node, .target = op.target, .is_sealed = op.is(Trait::Sealed)};
  bool many = op.returns_many();
  if (const Mirror::Reading* reading = mirror.reading_of(node)) {
    call.source = reading->source;
    call.was_read = reading->node == node;
    if (call.was_read) many = reading->many;
    if (call.was_read && !graph.has_blocks(node))
      call.substitutes = substitutes_in(mirror, *reading);
  }
  call.results = result_indices(graph.results(node), many);
  call.keeps_types = std::ranges::all_of(
      graph.results(node), [&](const Datum& result) { return mirror.keeps_type(result.id()); });
  if (aliasing(op, arguments) == Aliasing::View && arguments.front().is_tensor()) {
    call.base = nb::int_(arguments.front().id().index());
  }
  return call;
}

nb::object spell_argument(const Datum& argument, const nb::callable& object_of, bool as_tuple) {
  if (argument.is_value()) return object_of(argument.id().index());
  if (argument.is(Datum::Kind::Block)) return object_of(argument.as_block());
  if (!argument.is_list()) return literals().object(argument);
  nb::list items;
  for (const Datum& item : argument.items()) {
    items.append(spell_argument(item, object_of, as_tuple));
  }
  return as_tuple ? nb::object(nb::tuple(items)) : nb::object(items);
}

std::vector<ListedCall> list_calls(const Mirror& mirror, BlockId block) {
  const Graph& graph = mirror.program.graph;
  std::vector<ListedCall> calls;
  for (const NodeId node : graph.nodes(block)) {
    if (graph.is_call(node)) calls.push_back(list_call(mirror, node));
  }
  return calls;
}

nb::tuple spell_call(const Op& op, Arguments arguments, const nb::callable& object_of) {
  const auto is_default = [&](std::size_t i) {
    return op.parameters[i].default_value == arguments[i];
  };
  std::size_t positional = arguments.size();
  while (positional > 0 &&
         (op.parameters[positional - 1].keyword_only || is_default(positional - 1))) {
    --positional;
  }
  nb::list args;
  nb::dict kwargs;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (i >= positional && is_default(i)) continue;
    const nb::object argument = spell_argument(arguments[i], object_of, op.is(Trait::HigherOrder));
    if (i < positional) {
      args.append(argument);
    } else {
      kwargs[op.parameters[i].name.c_str()] = argument;
    }
  }
  return nb::make_tuple(nb::tuple(args), kwargs);
}

nb::dict list_tags(const Mirror& mirror) {
  nb::dict all;
  for (const auto& [value, tags] : mirror.program.tags) {
    nb::dict own;
    for (const auto& [key, tag] : tags) own[key.c_str()] = to_python(tag);
    all[nb::int_(value.index())] = own;
  }
  return all;
}

}  // namespace reknit::python
