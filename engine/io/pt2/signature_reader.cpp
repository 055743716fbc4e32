#include <algorithm>

#include <fmt/format.h>

#include "engine/io/pt2/argument_reader.h"
#include "engine/io/pt2/readers.h"
#include "engine/io/pt2/state_spec.h"
#include "engine/io/pt2/text_map.h"

namespace reknit::engine::pt2 {
namespace {

void require_count(Json specs, std::size_t count) {
  if (specs.items().count() == count) return;
  specs.fail(fmt::format("it lists {}, but the graph has {}", specs.items().count(), count));
}

class SignatureReader {
 public:
  SignatureReader(Program& program, Archive& archive) : program_(&program), archive_(&archive) {}

  void read(Json signature) {
    archive_->signature_rest = signature.members_except("input_specs", "output_specs");

    const std::vector<ValueId>& inputs = program_->graph.block(Graph::kMain).inputs;
    require_count(signature["input_specs"], inputs.size());
    archive_->input_specs.reserve(inputs.size());
    by_path_.reserve(inputs.size());
    auto input = inputs.begin();
    for (const Json spec : signature["input_specs"].items()) read_input(spec.choice(), *input++);

    const Arguments outputs = program_->graph.outputs(Graph::kMain);
    require_count(signature["output_specs"], outputs.size());
    auto output = outputs.begin();
    for (const Json spec : signature["output_specs"].items()) read_output(spec, *output++);
  }

 private:
  /// Checks that a spec's `arg` names the value at its position in the graph.
  static void require_same(Json spec, std::string_view name) {
    const std::optional<Json> argument = spec.find("arg");
    if (!argument) return;
    for_each_name(*argument, [&](Json given) {
      if (given.text() == name) return;
      given.fail(fmt::format("it says `{}` where the graph has `{}`", given.text(), name));
    });
  }

  void read_input(Json spec, ValueId input) {
    Graph& graph = program_->graph;
    require_same(spec, graph.name(input));
    const bool is_literal = graph.name(input).empty();
    const std::optional<Json> given = spec.find("name");
    if (is_literal && given) graph.set_name(input, given->text());
    const std::string_view name = archive_->text.copy(graph.name(input));

    const auto* state = std::ranges::find(kStateSpecs, spec.key(), &StateSpec::input);
    if (state != kStateSpecs.end()) {
      read_state(spec, state->kind, input);
      archive_->input_specs[name] = {spec.key(),
                                     spec.members_except("arg", state->path_key, "persistent")};
      return;
    }
    InputSpec& kept = archive_->input_specs[name] = {spec.key(), spec.members_except()};
    if (!kept.is_user()) return;
    kept.rest = spec.members_except("arg", "name", "value");
    archive_->user_inputs.push_back(name);
    by_name_[name] = input;
  }

  void read_state(Json spec, State::Kind kind, ValueId input) {
    const Type& type = program_->graph.type(input);
    if (!type.is_tensor()) spec.fail("the graph's input is not a tensor");
    if (kind == State::Kind::Buffer && !spec["persistent"].boolean()) {
      kind = State::Kind::TransientBuffer;
    }
    const Json path = spec[spec_of(kind).path_key];
    auto& items = archive_->configs[folder_of(kind)].items;
    const auto found = items.find(path.text());
    if (found == items.end()) {
      path.fail(fmt::format("`{}` is not among the archive's {}", path.text(),
                            kFolders[folder_of(kind)].name));
    }
    ConfigItem& item = found->second;
    item.is_state = true;
    item.graph_device = type.device;
    // The loader hands the graph whatever is stored, so a tensor that differs must not be folded.
    const bool agrees = item.stored != nullptr && item.stored->dtype == type.dtype &&
                        std::ranges::equal(item.stored->sizes, type.sizes);
    program_->signature.state[input] = {kind, std::string(found->first), item.blob,
                                        agrees ? program_->types.intern(*item.stored) : nullptr};
    by_path_[found->first] = input;
  }

  void read_output(Json tagged, const Datum& value) {
    const Json spec = tagged.choice();
    require_same(spec, value.is_value() ? program_->graph.name(value.id()) : "a literal");
    Output output = {.kind = Output::Kind::Mutation,
                     .origin = archive_->origins.push({.rest = tagged.raw()})};
    const auto* state = std::ranges::find(kStateSpecs, spec.key(), &StateSpec::mutation);
    if (spec.has_key("user_output")) {
      output.kind = Output::Kind::User;
      ++archive_->user_output_count;
    } else if (spec.has_key("user_input_mutation")) {
      output.mutated = input_for(spec["user_input_name"], by_name_);
    } else if (state != kStateSpecs.end()) {
      output.mutated = input_for(spec[state->path_key], by_path_);
    } else if (spec.has_key("gradient_to_parameter")) {
      output.kind = Output::Kind::Gradient;
    } else {
      output.kind = spec.has_key("token") ? Output::Kind::Token : Output::Kind::Other;
    }
    if (output.kind != Output::Kind::User && !value.is_value()) spec.fail("it needs a value");
    program_->signature.outputs.push_back(output);
  }

  using Inputs = TextMap<ValueId>;

  static ValueId input_for(Json name, const Inputs& inputs) {
    const auto found = inputs.find(name.text());
    if (found == inputs.end()) name.fail(fmt::format("`{}` is not an input", name.text()));
    return found->second;
  }

  Program* program_;
  Archive* archive_;
  Inputs by_name_;
  Inputs by_path_;
};

}  // namespace

void read_signature(Json signature, Program& program, Archive& archive) {
  SignatureReader(program, archive).read(signature);
}

}  // namespace reknit::engine::pt2
