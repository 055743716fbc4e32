#include <fmt/format.h>

#include "engine/io/pt2/edge_calls.h"
#include "engine/io/pt2/executorch.h"

namespace reknit::engine::pt2 {
namespace {

class EdgeCallReader final : public CallCopier {
 public:
  /// The file does not say so, and `to_edge` uses dim orders unless it is told not to.
  bool uses_dim_orders() const { return saw_dim_order_ || !saw_memory_format_; }

 private:
  void write_call(Json call, Json /*graph*/) override {
    const Json target = call["target"];
    const std::string_view name = wrapped_name(target.text());
    saw_dim_order_ |= twins_where(&FormatTwins::by_order, name) != nullptr;
    saw_memory_format_ |= twins_where(&FormatTwins::by_format, name) != nullptr;
    const std::optional<Unwrapped> plain = unwrap(call);
    if (plain) {
      out().key("target").text(plain->op->target);
      write_inputs(call, *plain);
    } else {
      out().key("target");
      name.empty() ? out().raw(target.raw()) : out().text(fmt::format("{}{}", kPlainPrefix, name));
      copy_member(call["inputs"]);
    }
    write_outputs(call, plain && plain->op->returns_list());
    copy_rest_of(call);
    out().key(kOwnSpelling).begin_object().raw(target.raw_member());
    if (plain) out().raw(call["inputs"].raw_member());
    out().end_object();
  }

  void write_inputs(Json call, const Unwrapped& plain) {
    out().key("inputs").begin_list();
    auto next = plain.parameters.begin();
    for (const Json input : call["inputs"].items()) {
      const std::string_view parameter = *next++;
      if (parameter.empty()) continue;
      out().begin("name").text(parameter).key("arg");
      if (plain.format && parameter == "memory_format") {
        out().begin("as_memory_format").integer(static_cast<int>(*plain.format)).end_object();
      } else {
        out().raw(input["arg"].raw());
      }
      out().raw(input.members_except("name", "arg")).end_object();
    }
    out().end_list();
  }

  /// PyTorch does not see the schema of an Edge op, and saves a list of results as a tuple.
  void write_outputs(Json call, bool is_list) {
    if (!is_list || listed_results(call)) return copy_member(call["outputs"]);
    out().key("outputs").begin_list().begin("as_tensors").begin_list();
    for (const Json output : call["outputs"].items()) out().raw(output["as_tensor"].raw());
    out().end_list().end_object().end_list();
  }

  bool saw_dim_order_ = false;
  bool saw_memory_format_ = false;
};

}  // namespace

std::string unwrap_edge_calls(Json model, ExecuTorchForm& form) {
  EdgeCallReader reader;
  std::string plain = reader.run(model);
  form.uses_dim_orders = reader.uses_dim_orders();
  return plain;
}

}  // namespace reknit::engine::pt2
