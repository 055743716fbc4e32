#include "engine/io/text/overloads.h"

#include <fmt/format.h>

#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"

namespace reknit::engine::text {
namespace {

std::string describe_slot(const SchemaType& type) {
  return fmt::format("{}{}{}{}", schema_base_name(type.base), type.optional_items ? "?" : "",
                     type.list ? "[]" : "", type.optional ? "?" : "");
}

}  // namespace

bool bind(const Op& op, const Spelled& call, std::vector<Datum>& arguments) {
  const Placement placement = place_arguments(op, call.positional(), call.keywords);
  if (!placement.problem.empty()) return false;
  arguments.clear();
  for (std::size_t i = 0; i < op.parameters.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    const int source = placement.sources[i];
    Datum argument = source == Placement::kOmitted ? parameter.default_value.value_or(Datum())
                                                   : call.data[source];
    if (parameter.type.base == SchemaType::Base::Device && argument.is(Datum::Kind::String)) {
      const std::optional<Device> device = Device::named(argument.text());
      if (!device) return false;
      argument = Datum::of(*device);
    }
    arguments.push_back(argument);
  }
  return fits(op, arguments);
}

Misfit explain_misfit(const Op& op, const Spelled& call) {
  const Placement placement = place_arguments(op, call.positional(), call.keywords);
  if (!placement.problem.empty()) return {placement.problem};
  for (std::size_t i = 0; i < op.parameters.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    const int source = placement.sources[i];
    if (source == Placement::kOmitted) continue;
    const Datum& argument = call.data[source];
    const bool names_no_device = parameter.type.base == SchemaType::Base::Device &&
                                 argument.is(Datum::Kind::String) &&
                                 !Device::named(argument.text());
    if (names_no_device || !fits(parameter.type, argument)) {
      return {fmt::format("`{}` of `{}` must be of type `{}`", parameter.name, op.name(),
                          describe_slot(parameter.type)),
              source};
    }
  }
  return {fmt::format("`{}` needs a tensor where this call has a number", op.name())};
}

std::span<const Op* const> Overloads::named(const std::string& name) {
  const auto [entry, is_new] = cache_.try_emplace(name);
  std::vector<const Op*>& ops = entry->second;
  if (!is_new) return ops;
  const std::string_view all = name;
  const std::size_t first = all.find('.');
  const std::size_t last = all.rfind('.');
  if (first == std::string_view::npos) return ops = look_up("aten", all, "");
  const std::string_view head = all.substr(0, first);
  const std::string_view tail = all.substr(last + 1);
  if (first != last) return ops = look_up(head, all.substr(first + 1, last - first - 1), tail);
  ops = look_up("aten", head, tail);
  if (ops.empty()) ops = look_up(head, tail, "");
  return ops;
}

std::vector<const Op*> Overloads::look_up(std::string_view space, std::string_view base,
                                          std::string_view overload) const {
  std::vector<const Op*> ops;
  for (const Op* op : declared_) {
    if (op->space == space && op->base == base && (overload.empty() || op->overload == overload))
      ops.push_back(op);
  }
  if (!ops.empty()) return ops;
  if (overload.empty()) return overloads_of(space, base);
  if (const Op* op = find_op(fmt::format("{}.{}.{}", space, base, overload))) ops.push_back(op);
  return ops;
}

const Op* Overloads::choose(const std::string& name, const Spelled& call,
                            std::vector<Datum>& arguments) {
  for (const Op* op : named(name)) {
    if (bind(*op, call, arguments)) return op;
  }
  return nullptr;
}

}  // namespace reknit::engine::text
