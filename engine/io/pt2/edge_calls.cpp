#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "engine/io/pt2/argument_reader.h"
#include "engine/io/pt2/argument_writer.h"
#include "engine/io/pt2/executorch.h"
#include "engine/io/pt2/json_copier.h"
#include "engine/io/pt2/type_reader.h"
#include "engine/ops/op_table.h"
#include "engine/support/spelling.h"
#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

constexpr std::string_view kOwnSpelling = "reknit_spelling";
constexpr std::string_view kPlainPrefix = "torch.ops.";

/// The first is for new calls in the schema of `exir.save`, and the second in PyTorch's.
constexpr auto kEdgePrefixes = std::to_array<std::string_view>(
    {"executorch.exir.dialects.edge.ops.", "executorch.exir.dialects.edge._ops.",
     "executorch.exir.dialects.backend.ops.", "executorch.exir.dialects.backend._ops."});

/// An op that takes a memory format, and the one that takes a dim order in its place.
struct FormatTwins {
  std::string_view by_format;
  std::string_view by_order;
};

constexpr auto kFormatTwins = std::to_array<FormatTwins>({
    {"aten._to_copy.default", "dim_order_ops._to_dim_order_copy.default"},
    {"aten.clone.default", "dim_order_ops._clone_dim_order.default"},
    {"aten.empty.memory_format", "dim_order_ops._empty_dim_order.default"},
});

const FormatTwins* twins_where(std::string_view FormatTwins::* side, std::string_view name) {
  const auto* twins = std::ranges::find(kFormatTwins, name, side);
  return twins == kFormatTwins.end() ? nullptr : twins;
}

/// The name of the op that a target wraps, such as `aten.add.Tensor`; empty if it wraps none.
std::string_view wrapped_name(std::string_view target) {
  for (const std::string_view prefix : kEdgePrefixes) {
    if (target.starts_with(prefix)) return target.substr(prefix.size());
  }
  return {};
}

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

using DimOrder = std::vector<std::int64_t>;

std::optional<DimOrder> order_of_format(MemoryFormat format, std::size_t rank) {
  if (format == MemoryFormat::ChannelsLast && rank == 4) return DimOrder{0, 2, 3, 1};
  if (format != MemoryFormat::Contiguous) return std::nullopt;
  DimOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::optional<MemoryFormat> format_of_order(Json argument) {
  const Json chosen = argument.choice();
  if (chosen.has_key("as_none")) return MemoryFormat::Preserve;
  // PyTorch saves the order of a scalar as an empty list of tensors.
  const bool is_empty = chosen.is_array() && chosen.items().count() == 0;
  if (!chosen.has_key("as_ints") && !is_empty) return std::nullopt;
  DimOrder order;
  for (const Json dim : chosen.items()) order.push_back(dim.integer());
  for (const MemoryFormat format : {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast}) {
    if (order == order_of_format(format, order.size())) return format;
  }
  return std::nullopt;
}

std::optional<Json> argument_named(Json call, std::string_view name) {
  for (const Json input : call["inputs"].items()) {
    if (input["name"].text() == name) return input["arg"];
  }
  return std::nullopt;
}

/// A call of an Edge op as one of an op in the table.
struct Unwrapped {
  const Op* op = nullptr;
  std::vector<std::string_view> parameters;  // For each input; empty for one that means nothing.
  std::optional<MemoryFormat> format;        // What its dim order stands for.
};

/// Absent if the op is not in the table, or if its parameters are not those of the call.
std::optional<Unwrapped> unwrap(Json call) {
  const std::string_view name = wrapped_name(call["target"].text());
  const FormatTwins* twins = twins_where(&FormatTwins::by_order, name);
  Unwrapped plain = {find_op(twins != nullptr ? twins->by_format : name)};
  if (plain.op == nullptr || plain.op->is(Trait::ScalarOp)) return std::nullopt;
  for (const Json input : call["inputs"].items()) {
    std::string_view parameter = input["name"].text();
    const std::size_t position = plain.parameters.size();
    if (parameter.empty() && position < plain.op->parameters.size())
      parameter = plain.op->parameters[position].name;
    if (twins != nullptr && parameter == "dim_order") {
      plain.format = format_of_order(input["arg"]);
      if (!plain.format) return std::nullopt;
      parameter = "memory_format";
    }
    if (!plain.op->position_of(parameter)) {
      // A clone stays on its device, so it has nothing to wait for.
      if (twins == nullptr || parameter != "non_blocking") return std::nullopt;
      parameter = {};
    }
    plain.parameters.push_back(parameter);
  }
  return plain;
}

/// Lets a subclass write the members of each call.
class CallCopier : public JsonCopier {
 protected:
  ~CallCopier() = default;

  virtual void write_call(Json call, Json graph) = 0;

  void copy_rest_of(Json call) {
    for (const Json member : call.members()) {
      const std::string_view key = member.key();
      if (key != "target" && key != "inputs" && key != "outputs" && key != kOwnSpelling)
        copy_member(member);
    }
  }

  /// The list of results, if that is all that a call returns.
  static std::optional<Json> listed_results(Json call) {
    const Json::Children outputs = call["outputs"].items();
    return outputs.count() == 1 ? (*outputs.begin()).find("as_tensors") : std::nullopt;
  }

 private:
  bool respell(Json member, Json object) final {
    if (!member.has_key("nodes") || !object.find("tensor_values")) return false;
    out().key("nodes").begin_list();
    for (const Json call : member.items()) {
      out().begin_object();
      write_call(call, object);
      out().end_object();
    }
    out().end_list();
    return true;
  }
};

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

std::string unwrap_edge_calls(Json model, ExecuTorchForm& form) {
  EdgeCallReader reader;
  std::string plain = reader.run(model);
  form.uses_dim_orders = reader.uses_dim_orders();
  return plain;
}

std::string wrap_edge_calls(Json model, const ExecuTorchForm& form) {
  return EdgeCallWriter(form).run(model);
}

}  // namespace reknit::engine::pt2
