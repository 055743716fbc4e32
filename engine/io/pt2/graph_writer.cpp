#include "engine/io/pt2/graph_writer.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

/// Whether a higher-order op returns its one result as it is, rather than in a tuple.
bool returns_bare_value(const Op& op) {
  return op.returns.size() == 1 && !op.returns_list() && !op.is(Trait::ReturnsTuple);
}

/// A rule file's word for a default is not the op's own.
bool is_default(const Op& op, std::size_t position, const Datum& argument) {
  return !op.is(Trait::Declared) && op.parameters[position].default_value == argument;
}

/// How many parameters there are up to the last positional one that must be given. Leaving out one
/// before it would shift the rest.
std::size_t positional_end(const Op& op, Arguments arguments) {
  std::size_t end = arguments.size();
  while (end > 0 &&
         (op.parameters[end - 1].keyword_only || is_default(op, end - 1, arguments[end - 1]))) {
    --end;
  }
  return end;
}

}  // namespace

void GraphWriter::write(std::span<const std::size_t> output_order) {
  std::vector<Datum> outputs;
  for (const std::size_t i : output_order) outputs.push_back(graph_->outputs(Graph::kMain)[i]);
  write_block(Graph::kMain, outputs, "", false);
}

void GraphWriter::write_block(BlockId block, Arguments outputs, std::string path,
                              bool returns_bare) {
  Place place = {Scope(*program_, block, names_), std::move(path)};
  out_->begin("inputs").begin_list();
  for (const ValueId input : graph_->block(block).inputs) {
    arguments_.write(graph_->value(input));
    metadata_.note_tags(input, place.path);
  }
  out_->end_list().key("outputs").begin_list();
  for (const Datum& output : outputs) arguments_.write(output);
  out_->end_list().key("nodes").begin_list();
  for (const NodeId node : graph_->nodes(block)) {
    if (graph_->is_call(node)) write_call(node, place);
  }
  out_->end_list();
  write_tables(block);

  if (const std::string_view rest = origin_in(*program_, graph_->block(block).origin).rest;
      !rest.empty()) {
    out_->raw(rest);
  } else {
    out_->key("is_single_tensor_return").boolean(returns_bare && outputs.size() == 1);
  }
  out_->end_object();
}

void GraphWriter::write_call(NodeId call, Place& place) {
  const Op& op = graph_->op(call);
  out_->begin("target").text(op.target);
  write_inputs(call, place);
  write_outputs(call);
  metadata_.write(out_->key("metadata"), call, place.path);
  out_->key("is_hop_single_tensor_return");
  op.is(Trait::HigherOrder) ? out_->boolean(returns_bare_value(op)) : out_->null();
  out_->key("name").word(is_named_after_result(*graph_, call)
                             ? names_.values[graph_->result(call).id()]
                             : names_.calls.at(call));
  if (program_->is_original(call)) out_->raw(origin_of(*program_, call).rest);
  out_->end_object();
}

void GraphWriter::write_inputs(NodeId call, Place& place) {
  const Op& op = graph_->op(call);
  const Arguments arguments = program_->spelled_arguments(call, spellings_);
  const std::size_t end = positional_end(op, arguments);
  out_->key("inputs").begin_list();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    if ((parameter.keyword_only || i >= end) && is_default(op, i, arguments[i])) continue;
    out_->begin("name").text(parameter.name).key("arg");
    if (arguments[i].is(Datum::Kind::Block)) {
      write_subgraph(call, i, place);
    } else {
      // With a schema, these say what an argument may be; without one, how it was spelled.
      arguments_.write(arguments[i], op.is(Trait::Opaque)
                                         ? parameter.type
                                         : SchemaType{.base = parameter.type.base});
    }
    out_->key("kind").raw(parameter.keyword_only ? "2" : "1");
    const auto rest = archive_->argument_rests.find({graph_->origin(call), i});
    if (rest != archive_->argument_rests.end() && program_->is_original(call)) {
      out_->raw(rest->second);
    }
    out_->end_object();
  }
  out_->end_list();
}

void GraphWriter::write_subgraph(NodeId call, std::size_t position, Place& place) {
  const Op& op = graph_->op(call);
  const BlockId block = graph_->arguments(call)[position].as_block();
  // It becomes an attribute of the module, where it would silently replace another of its name.
  std::string_view name = graph_->block(block).name;
  if (name.empty()) name = "subgraph";
  name = place.scope.take(name);
  while (paths_->is_taken(name)) name = place.scope.invent("subgraph");

  const bool is_loop_test = op.is(Trait::TestsFirst) && position == 0;
  out_->begin("as_graph").begin("name").text(name).key("graph");
  write_block(block, graph_->outputs(block), fmt::format("{}{}.", place.path, name),
              is_loop_test || returns_bare_value(op));
  out_->end_object().end_object();
}

void GraphWriter::write_outputs(NodeId call) {
  const Op& op = graph_->op(call);
  Arguments results = graph_->results(call);
  out_->key("outputs").begin_list();
  if (!op.returns_list() || !op.is(Trait::HigherOrder)) {
    auto lists = std::ranges::count(op.returns, true, &SchemaType::list);
    for (std::size_t i = 0; lists > 0; ++i) {
      const SchemaType& type = op.returns[i];
      std::size_t length = 1;
      if (type.list) {
        length = --lists > 0 ? type.fixed_length : results.size() - (op.returns.size() - i - 1);
      }
      if (length > results.size() || (lists > 0 && type.list && !op.is(Trait::Opaque))) {
        throw Error(fmt::format("the results of {} cannot be told apart", op.name()));
      }
      arguments_.write(type.list ? Datum::list(results.first(length)) : results.front(),
                       {.base = type.base});
      results = results.subspan(length);
    }
  }
  for (const Datum& result : results) arguments_.write(result);
  out_->end_list();
}

void GraphWriter::write_tables(BlockId block) {
  std::vector<Datum> others;
  out_->key("tensor_values").begin_object();
  for (const NodeId node : graph_->nodes(block)) {
    for (const Datum& value : graph_->results(node)) {
      value.is_tensor() ? write_description(value) : others.push_back(value);
    }
  }
  out_->end_object();

  using enum Type::Kind;
  for (const auto& [key, kind] : {std::pair("sym_int_values", Int),
                                  {"sym_bool_values", Bool},
                                  {"sym_float_values", Float},
                                  {"custom_obj_values", Opaque}}) {
    out_->key(key).begin_object();
    for (const Datum& value : others) {
      if (value.type().kind == kind && !is_literal_type(value.type())) write_description(value);
    }
    out_->end_object();
  }
}

void GraphWriter::write_description(const Datum& value) {
  const std::string_view name = names_.values[value.id()];
  out_->key(name);
  if (value.is_tensor() && !program_->corrections.contains(value.id()) &&
      !archive_->tensor_rests.contains(value.id())) {
    std::string_view& json = descriptions_[&value.type()];
    if (json.empty()) json = types_(program_->recorded_type(value.id()));
    out_->raw(json);
    return;
  }
  const Type& type = program_->recorded_type(value.id());
  const auto rest = archive_->tensor_rests.find(value.id());
  if (rest != archive_->tensor_rests.end() && rest->second.first == &type) {
    types_.write_tensor(*out_, type, rest->second.second);
  } else if (type.kind == Type::Kind::Opaque) {
    out_->begin("name").text(name).key("class_fqn").text(type.text).end_object();
  } else {
    out_->raw(types_(type));
  }
}

}  // namespace reknit::engine::pt2
