#include "engine/io/pt2/signature_writer.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "engine/io/pt2/json.h"
#include "engine/io/pt2/state_spec.h"
#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

/// The spec of an input that is not state: as it was read, or else that of a user's.
InputSpec plain_spec(const Program& program, const Archive& archive, const Names& names,
                     ValueId input) {
  const auto read = archive.input_specs.find(names.values[input]);
  if (read != archive.input_specs.end() && read->first == program.graph.name(input) &&
      std::ranges::count(kStateSpecs, read->second.kind, &StateSpec::input) == 0) {
    return read->second;
  }
  return {is_literal_type(program.graph.type(input)) ? "constant_input" : "user_input"};
}

}  // namespace

std::vector<std::size_t> output_order(const Program& program) {
  const std::size_t count = program.graph.outputs(Graph::kMain).size();
  if (count != program.signature.outputs.size()) {
    throw Error(fmt::format("the graph has {} outputs, but the program describes {}", count,
                            program.signature.outputs.size()));
  }
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto is = [&](Output::Kind kind) {
    return [&program, kind](std::size_t i) { return program.signature.outputs[i].kind == kind; };
  };
  std::stable_partition(std::ranges::find_if(order, is(Output::Kind::User)), order.end(),
                        is(Output::Kind::Mutation));
  return order;
}

bool is_user_input(const Program& program, const Archive& archive, const Names& names,
                   ValueId input) {
  return program.state_of(input) == nullptr && plain_spec(program, archive, names, input).is_user();
}

void SignatureWriter::write(std::span<const std::size_t> order) {
  const Graph& graph = program_->graph;
  out_->begin("input_specs").begin_list();
  for (const ValueId input : graph.block(Graph::kMain).inputs) {
    const State* state = program_->state_of(input);
    state != nullptr ? write_state(input, *state) : write_input(input);
  }
  out_->end_list().key("output_specs").begin_list();
  for (const std::size_t i : order)
    write_output(program_->signature.outputs[i], graph.outputs(Graph::kMain)[i]);
  out_->end_list().raw(archive_->signature_rest).end_object();
}

void SignatureWriter::write_state(ValueId input, const State& state) {
  const StateSpec& spec = spec_of(state.kind);
  out_->begin(spec.input).begin("arg");
  arguments_.write_name(program_->graph.value(input));
  out_->key(spec.path_key).text(payloads_->path_of(input));
  if (spec.input == "buffer") out_->key("persistent").boolean(state.kind == State::Kind::Buffer);
  const auto read = archive_->input_specs.find(names_->values[input]);
  if (read != archive_->input_specs.end() && read->second.kind == spec.input) {
    out_->raw(read->second.rest);
  }
  out_->end_object().end_object();
}

void SignatureWriter::write_input(ValueId input) {
  const InputSpec spec = plain_spec(*program_, *archive_, *names_, input);
  const Datum& value = program_->graph.value(input);
  if (spec.kind == "user_input" && value.type().kind == Type::Kind::Opaque && !archive_->source) {
    throw Error(fmt::format("an archive needs the object `{}`, and the program has only its type",
                            names_->values[input]));
  }
  out_->begin_object().escaped_key(spec.kind).begin_object();
  if (spec.kind == "constant_input") {
    out_->key("name").text(names_->values[input]).key("value");
    arguments_.write(value);
  } else if (spec.kind == "user_input") {
    out_->key("arg");
    arguments_.write(value);
  }
  out_->raw(spec.rest).end_object().end_object();
}

void SignatureWriter::write_output(const Output& output, const Datum& value) {
  const bool is_user = output.kind == Output::Kind::User;
  if (!is_user && !value.is_value()) throw Error("only an output for the user can be a literal");
  const bool is_internal = !is_user && output.kind != Output::Kind::Mutation;
  if (is_internal && !output.origin) {
    throw Error(
        fmt::format("nothing says what the output `{}` is for", names_->values[value.id()]));
  }
  scratch_.clear();
  const JsonDocument read =
      JsonDocument::of_copy(output.origin ? archive_->origins[output.origin].rest : R"({"":{}})",
                            "an output's spec", scratch_);
  const Json spec = read.root().choice();

  if (is_internal) {
    out_->begin_object().escaped_key(spec.key()).begin("arg");
    arguments_.write_name(value);
    out_->raw(spec.members_except("arg"));
  } else {
    if (is_user) {
      out_->begin("user_output").begin("arg");
      arguments_.write(value);
    } else {
      write_mutation(output.mutated, value);
    }
    out_->raw(spec.members_except("arg", "user_input_name", "buffer_name", "parameter_name"));
  }
  out_->end_object().end_object();
}

/// Leaves the spec open.
void SignatureWriter::write_mutation(ValueId input, const Datum& value) {
  const Graph& graph = program_->graph;
  const State* state = program_->state_of(input);
  if (!input || !graph.is_live(graph.producer(input)) ||
      (state != nullptr && state->kind == State::Kind::Constant)) {
    throw Error(fmt::format("the output `{}` updates no parameter, buffer or user input",
                            names_->values[value.id()]));
  }
  out_->begin(state != nullptr ? spec_of(state->kind).mutation : "user_input_mutation")
      .begin("arg");
  arguments_.write_name(value);
  if (state != nullptr) {
    out_->key(spec_of(state->kind).path_key).text(payloads_->path_of(input));
  } else {
    out_->key("user_input_name").text(names_->values[input]);
  }
}

}  // namespace reknit::engine::pt2
