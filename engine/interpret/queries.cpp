#include "engine/interpret/queries.h"

#include "engine/ops/core_spelling.h"

namespace reknit::engine {

[[gnu::noinline]] Datum about_op(dsl::Builtin attribute, const Datum& called,
                                 Environment& environment) {
  const bool is_node = called.is(Datum::Kind::Node);
  if (!is_node && !called.is(Datum::Kind::Operator)) return Datum::unbound();
  const Op& op = is_node ? environment.program.graph.op(called.as_node()) : called.as_op();
  using enum dsl::Builtin;
  switch (attribute) {
    case Results:
      return is_node && environment.program.graph.is_call(called.as_node())
                 ? Datum::list(environment.program.graph.results(called.as_node()))
                 : Datum::unbound();
    case IsCore: return Datum::boolean(op.is(Trait::Aten) && is_core(op));
    case IsPointwise: return Datum::boolean(op.is(Trait::Pointwise));
    case IsView:
      return Datum::boolean(
          op.is(Trait::ViewCopy) ||
          (!op.is(Trait::Mutating) && std::ranges::any_of(op.parameters, &Parameter::aliased)));
    case OpName:
      return Datum::string(environment.workspace.arena().copy(std::string_view(op.name())));
    default: return Datum::of(op);
  }
}

Datum metadata_of(Arguments arguments, Environment& environment) {
  const Program& program = environment.program;
  const bool asks_presence = arguments[2].as_bool();
  Datum owner = arguments[0];
  if (!arguments[1].is(Datum::Kind::String)) return Datum::unbound();
  if (owner.is(Datum::Kind::Node)) {
    const Arguments results = program.graph.results(owner.as_node());
    if (results.empty()) return asks_presence ? Datum::boolean(false) : Datum::unbound();
    owner = results.front();
  }
  if (owner.is_list() && !owner.items().empty()) owner = owner.items().front();
  if (!owner.is_value()) return Datum::unbound();

  environment.workspace.reads().values.push_back(owner.id());
  const Datum* tag = program.tag_of(owner.id(), arguments[1].text());
  Datum found = tag != nullptr ? *tag : Datum::unbound();
  if (tag == nullptr && program.host_metadata)
    found = program.host_metadata(owner.id(), arguments[1].text(), environment.heap());
  return asks_presence ? Datum::boolean(found.is_bound()) : found;
}

[[gnu::noinline]] Datum ask_object(dsl::Builtin question, Arguments arguments,
                                   Environment& environment) {
  const Arguments rest = arguments.subspan(1);
  if (!arguments[0].is(Datum::Kind::Object) || !is_detached(Datum::list(rest)))
    return Datum::unbound();
  const Object& object = arguments[0].as_object();
  if (question == dsl::Builtin::CallHost) return object.call(rest, environment.heap());
  return question == dsl::Builtin::Item ? object.item(rest[0], environment.heap())
                                        : object.attribute(rest[0].text(), environment.heap());
}

[[gnu::noinline]] Datum items_of_object(const Datum& object, Environment& environment) {
  return object.is(Datum::Kind::Object) ? object.as_object().items(environment.heap())
                                        : Datum::unbound();
}

bool is_user_input(const Program& program, const Datum& datum) {
  if (!datum.is_value()) return false;
  const NodeId node = program.graph.producer(datum.id());
  return !program.graph.is_call(node) && program.graph.block_of(node) == Graph::kMain &&
         program.state_of(datum.id()) == nullptr;
}

[[gnu::noinline]] bool is_static(const Datum& datum) {
  if (datum.is_list()) return std::ranges::all_of(datum.items(), is_static);
  return datum.is_tensor() ? datum.type().is_static() : is_detached(datum);
}

}  // namespace reknit::engine
