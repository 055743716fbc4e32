#include "engine/io/pt2/call_writer.h"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "engine/io/pt2/json.h"
#include "engine/io/pt2/signature_writer.h"

namespace reknit::engine::pt2 {
namespace {

// The nesting of arguments and results is a "pytree spec": JSON inside a string.

constexpr std::string_view kLeaf = R"({"type":null,"context":null,"children_spec":[]})";
constexpr std::string_view kNoKeywords =
    R"({"type":"builtins.dict","context":"[]","children_spec":[]})";

/// A tuple of so many leaves, then `others`.
std::string tuple_spec(std::size_t leaves, std::span<const std::string_view> others = {}) {
  JsonWriter out;
  out.begin("type").text("builtins.tuple").key("context").text("null");
  out.key("children_spec").begin_list();
  for (std::size_t i = 0; i < leaves; ++i) out.raw(kLeaf);
  for (const std::string_view other : others) out.raw(other);
  return out.end_list().end_object().take();
}

std::string versioned(std::string_view spec) { return fmt::format("[1,{}]", spec); }

std::string arguments_spec(std::string_view positional, std::string_view keywords) {
  return versioned(tuple_spec(0, std::array{positional, keywords}));
}

Json second_item(Json list) {
  if (list.items().count() != 2) list.fail("expected two items");
  Json::Children::Iterator item = list.items().begin();
  ++item;
  return *item;
}

std::string with_leading_arguments(std::string_view spec, std::size_t count) {
  Arena text;
  const JsonDocument document = JsonDocument::of_copy(spec, "in_spec", text);
  const Json parts = second_item(document.root())["children_spec"];
  const Json keywords = second_item(parts);
  std::vector<std::string_view> positional;
  for (const Json argument : (*parts.items().begin())["children_spec"].items()) {
    positional.push_back(argument.raw());
  }
  return arguments_spec(tuple_spec(count, positional), keywords.raw());
}

}  // namespace

CallWriter::CallWriter(const Program& program, const Archive& archive, const Names& names)
    : archive_(&archive),
      names_(&names),
      output_count_(static_cast<std::size_t>(
          std::ranges::count(program.signature.outputs, Output::Kind::User, &Output::kind))) {
  std::vector<std::string_view> wishes;
  for (const ValueId input : program.graph.block(Graph::kMain).inputs) {
    if (!is_user_input(program, archive, names, input)) continue;
    inputs_.push_back(names.values[input]);
    wishes.push_back(program.graph.name(input));
  }
  const ArchiveContainer* container = container_of(program);
  if (container == nullptr || !container->keeps_call_signature) return;
  keeps_outputs_ = output_count_ == archive.user_output_count;
  const std::size_t old_count = archive.user_inputs.size();
  if (wishes.size() >= old_count &&
      std::ranges::equal(std::span(wishes).last(old_count), archive.user_inputs)) {
    added_inputs_ = wishes.size() - old_count;
  }
}

void CallWriter::write(JsonWriter& out, const ModulePlan& modules) const {
  out.begin_list();
  if (archive_->module_calls.empty()) write_root(out, "{}");
  for (const ModuleCall& call : archive_->module_calls) {
    if (call.path.empty() && !(keeps_arguments() && keeps_outputs_)) {
      write_root(out, call.json);
    } else if (modules.lost.contains(call.module())) {
      out.begin("fqn").text(call.path).key("signature").null().end_object();
    } else if (call.mentions.empty()) {
      out.raw(call.json);
    } else {
      out.raw(with_current_names(call, modules));
    }
  }
  out.end_list();
}

std::string CallWriter::with_current_names(const ModuleCall& call,
                                           const ModulePlan& modules) const {
  std::string json;
  const auto* copied = call.json.begin();
  for (const ModuleCall::Mention& mention : call.mentions) {
    json.append(copied, mention.json.begin());
    json += JsonWriter().text(names_->values[modules.values.at(mention.name)]).take();
    copied = mention.json.end();
  }
  return json.append(copied, call.json.end());
}

void CallWriter::write_root(JsonWriter& out, std::string_view read) const {
  Arena text;
  const JsonDocument document = JsonDocument::of_copy(read, "module_call_graph", text);
  const std::optional<Json> old = document.root().find("signature");
  const bool extends = old && added_inputs_;
  const std::size_t leading = extends ? *added_inputs_ : inputs_.size();

  out.begin("fqn").text("").key("signature");
  out.begin("inputs").raw("[]").key("outputs").raw("[]").key("in_spec");
  out.text(extends ? with_leading_arguments((*old)["in_spec"].text(), leading)
                   : arguments_spec(tuple_spec(leading), kNoKeywords));
  out.key("out_spec");
  if (old && keeps_outputs_) {
    out.raw((*old)["out_spec"].raw());
  } else {
    const bool is_bare = output_count_ == 1 && !archive_->source;
    out.text(versioned(is_bare ? std::string(kLeaf) : tuple_spec(output_count_)));
  }

  const std::optional<Json> old_names = extends ? old->find("forward_arg_names") : std::nullopt;
  if (!extends || old_names) {
    out.key("forward_arg_names").begin_list();
    for (const std::string_view name : std::span(inputs_).first(leading)) out.text(name);
    if (old_names) {
      for (const Json name : old_names->items()) out.raw(name.raw());
    }
    out.end_list();
  }
  out.end_object().end_object();
}

}  // namespace reknit::engine::pt2
