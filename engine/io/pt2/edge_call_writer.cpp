#include <map>

#include <fmt/format.h>

#include "engine/io/pt2/argument_reader.h"
#include "engine/io/pt2/argument_writer.h"
#include "engine/io/pt2/edge_calls.h"
#include "engine/io/pt2/executorch.h"
#include "engine/io/pt2/type_reader.h"
#include "engine/support/spelling.h"
#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

/// The name of a plain target if an Edge program has it wrapped, and otherwise nothing.
std::string_view name_to_wrap(std::string_view target) {
  static const auto bare = words_of<TextSet>(
      "aten._assert_async.msg aten._assert_scalar.default aten._local_scalar_dense.default "
      "aten.scalar_tensor.default aten.sym_constrain_range.default "
      "aten.sym_constrain_range_for_size.default aten.sym_numel.default aten.sym_size.int "
      "aten.sym_stride.int");
  if (!target.starts_with(kPlainPrefix)) return {};
  const std::string_view name = target.substr(kPlainPrefix.size());
  return bare.contains(name) || name.starts_with("higher_order.") ? "" : name;
}

std::optional<Json> argument_named(Json call, std::string_view name) {
  for (const Json input : call["inputs"].items()) {
    if (input["name"].text() == name) return input["arg"];
  }
  return std::nullopt;
}

class EdgeCallWriter final : public CallCopier {
 public:
  explicit EdgeCallWriter(const ExecuTorchForm& form) : form_(&form) {}

 private:
  void write_call(Json call, Json graph) override {
    const std::optional<Json> own = call.find(kOwnSpelling);
    const bool is_wrapped = own ? write_as_read(call, *own) : write_new(call, graph);
    const std::optional<Json> results = listed_results(call);
    if (is_wrapped && results && !form_->has_exir_schema) {
      out().key("outputs").begin_list();
      for (const Json result : results->items())
        out().begin("as_tensor").raw(result.raw()).end_object();
      out().end_list();
    } else {
      copy_member(call["outputs"]);
    }
    copy_rest_of(call);
  }

  /// This and `write_new` write the target and the inputs, and say whether the op is wrapped.
  bool write_as_read(Json call, Json own) {
    const bool is_wrapped = !wrapped_name(own["target"].text()).empty();
    out().raw(own["target"].raw_member()).key("inputs").begin_list();
    if (const std::optional<Unwrapped> plain = own.find("inputs") ? unwrap(own) : std::nullopt) {
      auto parameter = plain->parameters.begin();
      for (const Json input : own["inputs"].items()) write_again(input, call, *plain, *parameter++);
    } else {
      for (const Json input : call["inputs"].items()) write_input(input, is_wrapped);
    }
    out().end_list();
    return is_wrapped;
  }

  /// Only values can have changed. One that is no longer given has become the default.
  void write_again(Json input, Json call, const Unwrapped& plain, std::string_view parameter) {
    bool names_values = false;
    for_each_name(input["arg"], [&](Json /*name*/) { names_values = true; });
    if (!names_values) {
      out().raw(input.raw());
      return;
    }
    out().begin("name").raw(input["name"].raw()).key("arg");
    if (const std::optional<Json> now = argument_named(call, parameter)) {
      out().raw(now->raw());
    } else {
      const std::optional<std::size_t> position = plain.op->position_of(parameter);
      const std::optional<Datum> fallback =
          position ? plain.op->parameters[*position].default_value : std::nullopt;
      ArgumentWriter(out(), Names()).write(fallback.value_or(Datum::none()));
    }
    out().raw(input.members_except("name", "arg")).end_object();
  }

  bool write_new(Json call, Json graph) {
    std::string_view name = name_to_wrap(call["target"].text());
    const FormatTwins* twins =
        form_->uses_dim_orders ? twins_where(&FormatTwins::by_format, name) : nullptr;
    if (twins != nullptr) name = twins->by_order;
    const std::string_view prefix = kEdgePrefixes[form_->has_exir_schema ? 0 : 1];
    out().key("target");
    name.empty() ? out().raw(call["target"].raw()) : out().text(fmt::format("{}{}", prefix, name));
    out().key("inputs").begin_list();
    for (const Json input : call["inputs"].items()) {
      if (twins == nullptr || input["name"].text() != "memory_format")
        write_input(input, !name.empty());
    }
    if (twins != nullptr) write_dim_order(call, graph);
    out().end_list();
    return !name.empty();
  }

  /// PyTorch names only the keyword arguments of an Edge op.
  void write_input(Json input, bool is_wrapped) {
    if (!is_wrapped || form_->has_exir_schema || input["kind"].integer() != 1) return copy(input);
    out().begin("name").text("").raw(input.members_except("name")).end_object();
  }

  void write_dim_order(Json call, Json graph) {
    const std::optional<Json> given = argument_named(call, "memory_format");
    const std::optional<Json> number = given ? given->find("as_memory_format") : std::nullopt;
    const MemoryFormat format =
        number ? static_cast<MemoryFormat>(read_enum(*number)) : MemoryFormat::Preserve;
    out().begin("name").text("dim_order").key("arg");
    if (format == MemoryFormat::Preserve) {
      out().raw(R"({"as_none":true})");
    } else if (const auto order = order_of_format(format, rank_of_result(call, graph))) {
      out().begin("as_ints").begin_list();
      for (const std::int64_t dim : *order) out().integer(dim);
      out().end_list().end_object();
    } else {
      throw Error(fmt::format("ExecuTorch has no dim order for `{}`, which the call `{}` asks for",
                              name_of(format), call["name"].text()));
    }
    out().key("kind").raw("2").end_object();
  }

  std::size_t rank_of_result(Json call, Json graph) {
    TextMap<std::size_t>& ranks = ranks_[graph.fingerprint()];
    if (ranks.empty()) {
      for (const Json meta : graph["tensor_values"].members())
        ranks[meta.key()] = meta["sizes"].items().count();
    }
    return ranks[call["name"].text()];
  }

  const ExecuTorchForm* form_;
  std::map<std::uint32_t, TextMap<std::size_t>> ranks_;  // For each graph, by the value's name.
};

}  // namespace

std::string wrap_edge_calls(Json model, const ExecuTorchForm& form) {
  return EdgeCallWriter(form).run(model);
}

}  // namespace reknit::engine::pt2
