#include "engine/io/text/call_printer.h"

#include <algorithm>

#include <fmt/format.h>

#include "dsl/syntax/parser.h"
#include "engine/io/text/opaque.h"
#include "engine/io/text/types.h"
#include "engine/ops/binding.h"
#include "engine/ops/infer/doubts.h"
#include "engine/ops/infer/inference.h"

namespace reknit::engine::text {

CallPrinter::CallPrinter(const Program& program, bool all_types)
    : program_(program), graph_(program.graph), all_types_(all_types), names_(graph_) {
  for (const BlockId block : graph_.live_blocks()) {
    for (const NodeId node : graph_.nodes(block)) declare(graph_.op(node));
  }
}

void CallPrinter::declare(const Op& op) {
  if (op.is(Trait::Declared) && std::ranges::count(declared_ops(), &op) == 0)
    overloads_.declare(op);
}

std::string CallPrinter::spell(const Datum& datum) {
  if (datum.is_value()) return std::string(names_.of(datum.id()));
  if (datum.is(Datum::Kind::Block)) return std::string(names_.of(datum.as_block()));
  if (!datum.is_list()) return print_literal(datum);
  CommaList list;
  for (const Datum& item : datum.items()) list.add(spell(item));
  return list.in_brackets();
}

std::string CallPrinter::call(NodeId node) {
  const Op& op = graph_.op(node);
  if (op.is(Trait::Opaque)) {
    std::vector<std::string> arguments;
    for (const Datum& argument : graph_.arguments(node)) arguments.push_back(spell(argument));
    return print_opaque_call(op, arguments);
  }
  scratch_.clear();
  declare(op);  // An edit may have brought it in.
  const Spelled spelled = shortest_arguments(op, graph_.arguments(node));
  CommaList arguments;
  for (std::size_t i = 0; i < spelled.data.size(); ++i) {
    if (i < spelled.positional()) {
      arguments.add(spell(spelled.data[i]));
    } else {
      arguments.add(spelled.keywords[i - spelled.positional()], spell(spelled.data[i]));
    }
  }
  return shortest_name(op, spelled) + arguments.in_parentheses();
}

/// A graph holds `dim=1` where the default is `dim=-1`, so defaults are compared in normal form.
bool CallPrinter::has_default(const Op& op, Arguments arguments, std::size_t position) {
  const std::optional<Datum>& fallback = op.parameters[position].default_value;
  if (!fallback) return false;
  if (*fallback == arguments[position]) return true;
  if (arguments[position].is_value()) return false;
  trial_.assign(arguments.begin(), arguments.end());
  trial_[position] = *fallback;
  normalize(op, trial_, scratch_);
  return std::ranges::equal(trial_, arguments);
}

Spelled CallPrinter::shortest_arguments(const Op& op, Arguments arguments) {
  Spelled spelled;
  bool by_keyword = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    if (has_default(op, arguments, i)) {
      by_keyword = true;
      continue;
    }
    Datum argument = arguments[i];
    if (parameter.type.base == SchemaType::Base::Device && argument.is(Datum::Kind::Device) &&
        Device::named(argument.as_device().kind_name())) {
      argument = Datum::string(scratch_.copy(std::string_view(name_of(argument.as_device()))));
    }
    const bool is_flag = parameter.default_value && argument.is(Datum::Kind::Bool);
    by_keyword |= parameter.keyword_only || is_flag;
    spelled.data.push_back(argument);
    if (by_keyword) spelled.keywords.push_back(parameter.name);
  }
  return spelled;
}

std::string CallPrinter::shortest_name(const Op& op, const Spelled& spelled) {
  std::string base = dsl::is_reserved(op.base) ? op.space + '.' + op.base : op.short_name();
  constexpr std::string_view kSized = "_with_sizes";
  if (const std::size_t at = base.find(kSized); at != std::string::npos) {
    std::string family = std::string(base).erase(at, kSized.size());
    if (overloads_.choose(family, spelled, trial_) == &op) return family;
  }
  if (op.overload.empty() || overloads_.choose(base, spelled, trial_) == &op) return base;
  return base + '.' + op.overload;
}

bool CallPrinter::needs_types(NodeId node) {
  const std::span<const Datum> results = graph_.results(node);
  if (graph_.op(node).returns.empty() && results.empty()) return false;
  if (all_types_) return true;
  Types& types = program_.types;
  const auto alike = [&](const Type* inferred, const Datum& result) {
    return inferred == &result.type() ||
           &as_recorded(*inferred, types) == &as_recorded(result.type(), types);
  };
  return infer(graph_.op(node), graph_.arguments(node), types, inferred_) != Inference::Known ||
         !std::ranges::equal(inferred_, results, alike);
}

bool CallPrinter::is_anonymous(ValueId value) const {
  return graph_.name(value).empty() && !program_.tags.contains(value);
}

std::string CallPrinter::annotation(NodeId node) const {
  const Op& op = graph_.op(node);
  std::vector<std::string> types;
  for (const Datum& result : graph_.results(node))
    types.push_back(print_type(as_recorded(result.type(), program_.types), false));
  if (op.is(Trait::Opaque)) return print_opaque_results(op, types);
  CommaList list;
  for (const std::string& type : types) list.add(type);
  if (op.returns_list()) return list.in_brackets();
  return types.size() == 1 ? list.bare() : list.in_parentheses();
}

std::string CallPrinter::statement(NodeId node, bool skip_idle) {
  const std::span<const Datum> results = graph_.results(node);
  const bool typed = needs_types(node);
  CommaList targets;
  bool all_idle = true;
  for (const Datum& result : results) {
    const bool idle = skip_idle && !graph_.is_used(result.id()) && is_anonymous(result.id());
    all_idle &= idle;
    targets.add(idle ? "_" : names_.of(result.id()));
  }
  if (all_idle && !typed) return call(node);
  const bool bracketed = graph_.op(node).returns_many() && results.size() < 2;
  return fmt::format("{}{} = {}", bracketed ? targets.in_brackets() : targets.bare(),
                     typed ? ": " + annotation(node) : "", call(node));
}

std::string CallPrinter::input(ValueId value) {
  const State* state = program_.state_of(value);
  const bool is_parameter = state != nullptr && state->kind == State::Kind::Parameter;
  return fmt::format("{}: {}", names_.of(value),
                     print_type(as_recorded(graph_.type(value), program_.types), is_parameter));
}

std::string CallPrinter::output(BlockId block, std::size_t position, std::string text) {
  if (block != Graph::kMain || position >= program_.signature.outputs.size()) return text;
  const Output& purpose = program_.signature.outputs[position];
  switch (purpose.kind) {
    case Output::Kind::Mutation:
      return fmt::format("mutation({}, {})", names_.of(purpose.mutated), text);
    case Output::Kind::Token:
    case Output::Kind::Gradient:
    case Output::Kind::Other: return fmt::format("internal({})", text);
    case Output::Kind::User: break;
  }
  return text;
}

}  // namespace reknit::engine::text
