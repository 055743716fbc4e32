#include "engine/io/text/call_reader.h"

#include <algorithm>

#include <fmt/format.h>

#include "dsl/syntax/literals.h"
#include "engine/definitions/stager.h"
#include "engine/io/text/opaque.h"
#include "engine/io/text/types.h"
#include "engine/ops/binding.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/op_table.h"
#include "engine/support/spelling.h"

namespace reknit::engine::text {
namespace {

/// `a.b.c` for a chain of attributes of a name; otherwise empty.
std::string dotted_name(const Expr& expr) {
  if (expr.is(Expr::Kind::Name)) return expr.text;
  const std::string head = expr.is(Expr::Kind::Attribute) ? dotted_name(expr[0]) : "";
  return head.empty() ? head : head + '.' + expr.text;
}

std::string hint_for_op(std::string_view name) {
  const std::size_t dot = name.find('.');
  if (dot == std::string_view::npos) return did_you_mean(name, op_names("aten"));
  const std::string_view head = name.substr(0, dot);
  std::vector<std::string_view> near = op_names(head);
  for (const Op* op : overloads_of("aten", head)) near.push_back(op->overload);
  if (!near.empty()) return did_you_mean(name.substr(dot + 1), near);
  return fmt::format(", and no value `{}`; an op is declared with `op \"schema\"`", head);
}

UnknownName no_such_op(dsl::Span span, const std::string& name) {
  return {span, fmt::format("there is no op `{}`", name), [name] { return hint_for_op(name); }};
}

std::int64_t list_position(const Expr& expr, std::int64_t size) {
  const std::int64_t position = read_integer(expr);
  return position < 0 ? position + size : position;
}

/// Written types may differ from inferred ones, as recorded types do, but not from the schema.
void check_written_types(const Expr& call, const Op& op, std::span<const Type* const> types,
                         std::optional<std::size_t> count) {
  if (std::ranges::none_of(op.returns, &SchemaType::list)) count = op.returns.size();
  if (count && *count != types.size()) {
    throw Mistake(call.span,
                  fmt::format("the annotation has {} types, but this call's results number {}",
                              types.size(), *count));
  }
  if (!op.returns_list() && types.size() != op.returns.size()) return;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const SchemaType::Base base = op.returns[op.returns_list() ? 0 : i].base;
    if (base == SchemaType::Base::Tensor ? types[i]->is_scalar()
                                         : base != SchemaType::Base::Any && types[i]->is_tensor()) {
      throw Mistake(call.span, fmt::format("`{}` cannot return `{}`", op.name(),
                                           print_type(*types[i], false)));
    }
  }
}

Mistake invalid_call(const Expr& call, const Op& op, Arguments arguments) {
  constexpr std::size_t kShown = 8;
  CommaList operands;
  std::size_t count = 0;
  for_each_leaf(arguments, [&](const Datum& leaf) {
    if (!leaf.is_value() || ++count > kShown + 1) return;
    operands.add(count > kShown ? "..." : print_type(leaf.type(), false));
  });
  return {call.span, fmt::format("PyTorch would reject these arguments of `{}`{}{}", op.name(),
                                 count == 0 ? "" : ", which has the operands ", operands.bare())};
}

}  // namespace

CallReader::CallReader(const dsl::Source& source, Program& program, Overloads& overloads,
                       BlockId block, FindSubgraph find_subgraph)
    : source_(source),
      program_(program),
      overloads_(overloads),
      block_(block),
      find_subgraph_(std::move(find_subgraph)) {}

Datum CallReader::evaluate(const Expr& expr) {
  if (expr.is(Expr::Kind::Name)) return look_up(expr);
  if (const std::optional<Datum> literal = read_literal(expr)) return *literal;
  if (expr.is(Expr::Kind::List) || expr.is(Expr::Kind::Tuple)) {
    std::vector<Datum> items;
    items.reserve(expr.children.size());
    for (const Expr& item : expr.children) evaluate_into(item, items);
    return Datum::list(lists_.copy(Arguments(items)));
  }
  switch (expr.kind) {
    case Expr::Kind::Call: return call(expr, nullptr);
    case Expr::Kind::Subscript: return subscript(expr);
    case Expr::Kind::Unary:
    case Expr::Kind::Binary:
    case Expr::Kind::Comparison: return arithmetic(expr);
    default: throw Mistake(expr.span, "a graph holds only calls, names, lists and literals");
  }
}

void CallReader::evaluate_into(const Expr& expr, std::vector<Datum>& items) {
  if (!expr.is(Expr::Kind::Starred)) return items.push_back(evaluate(expr));
  const Datum list = evaluate(expr[0]);
  if (!list.is_list()) throw Mistake(expr.span, "only a list can be unpacked");
  unpacked_ += list.items().size();
  require_room(expr);
  items.insert(items.end(), list.items().begin(), list.items().end());
}

Datum CallReader::evaluate_assigned(const dsl::syntax::Statement& assignment) {
  const Expr& value = assignment.value;
  if (value.is(Expr::Kind::Call) && !read_literal(value)) return call(value, &assignment);
  if (!assignment.annotation.is(Expr::Kind::Omitted)) {
    throw Mistake(assignment.annotation.span, "only an input or the result of a call takes a type");
  }
  return evaluate(value);
}

CallReader::Written CallReader::read_types(const Expr& annotation) {
  if (annotation.is(Expr::Kind::Omitted)) return std::nullopt;
  std::vector<const Type*> types;
  for (const Expr& group : items_of(annotation, Expr::Kind::Tuple)) {
    for (const Expr& type : items_of(group, Expr::Kind::List)) {
      types.push_back(read_type(type, source_, program_.types));
    }
  }
  return types;
}

Datum CallReader::look_up(const Expr& name) {
  if (const auto found = scope_.find(name.text); found != scope_.end()) {
    if (found->second.is(Datum::Kind::Unbound)) throw AlreadyReported();
    return found->second;
  }
  if (const std::optional<Datum> constant = dsl::constant_named(name.text)) return *constant;
  if (const BlockId block = find_subgraph_(name)) return Datum::of(block);
  if (program_.types.symbols().find(name.text)) {
    throw Mistake(
        name.span,
        fmt::format(
            "the symbol `{}` can stand only in a type; `sym_size(x, dim)` gives a size as a value",
            name.text));
  }
  throw UnknownName(name.span, fmt::format("`{}` is not defined", name.text), [this, &name] {
    std::vector<std::string_view> names;
    names.reserve(scope_.size());
    for (const auto& [known, datum] : scope_) names.push_back(known);
    std::ranges::sort(names);
    return did_you_mean(name.text, names);
  });
}

Datum CallReader::subscript(const Expr& expr) {
  const Datum list = evaluate(expr[0]);
  if (!list.is_list()) {
    throw Mistake(expr.span, "only a list can be indexed; a tensor takes `select` or `slice`");
  }
  const std::int64_t size = std::ssize(list.items());
  const Expr& index = expr[1];
  if (!index.is(Expr::Kind::Slice)) {
    const std::int64_t position = list_position(index, size);
    if (position < 0 || position >= size)
      throw Mistake(index.span, fmt::format("the list's length is {}", size));
    return list.items()[position];
  }
  if (!index[2].is(Expr::Kind::Omitted))
    throw Mistake(index[2].span, "a slice of a list takes no step");
  const auto bound = [&](const Expr& written, std::int64_t otherwise) {
    return written.is(Expr::Kind::Omitted)
               ? otherwise
               : std::clamp<std::int64_t>(list_position(written, size), 0, size);
  };
  const std::int64_t begin = bound(index[0], 0);
  return list.slice(begin, std::max(begin, bound(index[1], size)));
}

/// An operator stands for the call that export would record for it.
Datum CallReader::arithmetic(const Expr& expr) {
  struct Operator {
    std::string_view sign;
    std::string_view on_tensors;
    std::string_view on_scalars;
  };
  static constexpr auto kOperators = std::to_array<Operator>({{"+", "add", "add"},
                                                              {"-", "sub", "sub"},
                                                              {"*", "mul", "mul"},
                                                              {"/", "div", "truediv"},
                                                              {"//", "floor_divide", "floordiv"},
                                                              {"%", "remainder", "mod"},
                                                              {"**", "pow", "pow"},
                                                              {"==", "eq", "eq"},
                                                              {"!=", "ne", "ne"},
                                                              {"<", "lt", "lt"},
                                                              {"<=", "le", "le"},
                                                              {">", "gt", "gt"},
                                                              {">=", "ge", "ge"}});
  const auto* found = std::ranges::find(kOperators, expr.text, &Operator::sign);
  if (found == kOperators.end())
    throw Mistake(expr.span, fmt::format("a graph has no `{}`; call an op", expr.text));
  const Operator names = expr.is(Expr::Kind::Unary) ? Operator{"-", "neg", "neg"} : *found;

  Spelled spelled;
  for (const Expr& operand : expr.children) {
    spelled.data.push_back(evaluate(operand));
    spelled.spans.push_back(operand.span);
  }
  if (std::ranges::none_of(spelled.data, &Datum::is_value)) {
    throw Mistake(expr.span, "a graph does no arithmetic on literals; write the result");
  }
  const bool on_tensors = std::ranges::any_of(spelled.data, &Datum::is_tensor);
  const std::string name =
      on_tensors ? std::string(names.on_tensors) : fmt::format("operator.{}", names.on_scalars);
  return call_named(expr, name, spelled, std::nullopt);
}

Datum CallReader::call(const Expr& expr, const dsl::syntax::Statement* statement) {
  require_room(expr);
  const Expr& callee = expr[0];
  if (is_opaque_callee(callee)) return opaque_call(expr, statement);
  std::string name = dotted_name(callee);
  Spelled spelled;
  if (name.empty() || overloads_.named(name).empty()) {
    const bool is_method =
        callee.is(Expr::Kind::Attribute) && (name.empty() || defines(dotted_name(callee[0])));
    if (is_method) name = callee.text;
    if (name.empty()) throw Mistake(callee.span, "expected the name of an op");
    if (overloads_.named(name).empty()) throw no_such_op(callee.span, name);
    spelled.data.push_back(evaluate(callee[0]));
    spelled.spans.push_back(callee[0].span);
  }
  add_arguments(expr, false, spelled);
  return call_named(expr, name, spelled,
                    statement == nullptr ? std::nullopt : read_types(statement->annotation));
}

Datum CallReader::opaque_call(const Expr& expr, const dsl::syntax::Statement* statement) {
  if (statement == nullptr || (statement->annotation.is(Expr::Kind::Omitted) &&
                               !statement->target.is(Expr::Kind::Omitted))) {
    throw Mistake(expr.span,
                  "the results of an op without a schema need types, as in `y: float32[4] = ...`");
  }
  Spelled spelled;
  add_arguments(expr, true, spelled);
  const std::vector<const Type*> types =
      read_types(statement->annotation).value_or(std::vector<const Type*>());
  const Op& op = read_opaque_op(expr, spelled, statement->annotation, types);
  for (std::size_t i = 0; i < spelled.data.size(); ++i) {
    if (!fits(op.parameters[i].type, spelled.data[i])) {
      throw Mistake(spelled.spans[i], "the items of a list must be of one kind");
    }
  }
  return append(op, spelled.data, types);
}

void CallReader::add_arguments(const Expr& call, bool opaque, Spelled& spelled) {
  for (const Expr& argument : arguments_of(call)) {
    const bool named = argument.is(Expr::Kind::Keyword);
    const Expr& value = named ? argument[0] : argument;
    if (named) spelled.keywords.push_back(argument.text);
    if (const auto type = opaque ? read_empty_list(value) : std::nullopt) {
      spelled.empty_lists.emplace_back(spelled.data.size(), *type);
      spelled.data.push_back(Datum::list({}));
    } else {
      evaluate_into(value, spelled.data);
    }
    spelled.spans.resize(spelled.data.size(), argument.span);
  }
}

Datum CallReader::call_named(const Expr& expr, const std::string& name, const Spelled& spelled,
                             const Written& written) {
  std::vector<Datum> arguments;
  if (const Op* op = overloads_.choose(name, spelled, arguments)) {
    if (!program_.has_unsure_records) normalize(*op, arguments, lists_);
    return append(*op, arguments, result_types(expr, *op, arguments, written));
  }

  // The overload that accepts the most arguments is likely the one that was meant.
  std::optional<Misfit> nearest;
  for (const Op* op : overloads_.named(name)) {
    Misfit misfit = explain_misfit(*op, spelled);
    if (!nearest || misfit.argument > nearest->argument) nearest = std::move(misfit);
  }
  const Misfit misfit = nearest.value_or(Misfit());
  throw Mistake(misfit.argument ? spelled.spans[*misfit.argument] : expr.span, misfit.reason);
}

std::vector<const Type*> CallReader::result_types(const Expr& expr, const Op& op,
                                                  Arguments arguments, const Written& written) {
  std::vector<const Type*> types;
  std::string_view assumption;
  const Inference inference =
      infer(op, arguments, program_.types, types,
            {.presumes_valid = program_.has_unsure_records, .failed_assumption = &assumption});
  if (written) {
    check_written_types(expr, op, *written,
                        inference == Inference::Known ? std::optional(types.size()) : std::nullopt);
    return *written;
  }
  if (op.returns.empty()) return {};
  if (inference == Inference::Invalid) throw invalid_call(expr, op, arguments);
  if (inference == Inference::Unknown) {
    std::string cause = has_inference(op) ? fmt::format("inference assumes that {}", assumption)
                                          : "reknit has no inference for this op";
    if (!has_inference(op) && Definitions::prelude().defines(op)) {
      Stager stager(program_, Definitions::prelude());
      if (stager.infer(op, arguments, Datum::unbound(), types)) return types;
      cause = stager.refusal();
    }
    throw Mistake(expr.span, fmt::format("the type of this `{}` cannot be inferred: {}; write the "
                                         "type, as in `y: float32[4] = ...`",
                                         op.name(), cause));
  }
  for (const Type* type : types) {
    if (type->is_tensor()) type->bytes();  // Throws if no tensor can be that large.
  }
  return types;
}

/// A few characters can stand for a long list, so the length of the text does not bound the memory.
void CallReader::require_room(const Expr& expr) const {
  constexpr std::size_t kMostUnwritten = std::size_t{1} << 21U;
  const std::size_t count =
      program_.graph.value_capacity() + program_.graph.use_capacity() + unpacked_;
  if (count > kMostUnwritten + source_.text().size()) {
    throw Mistake(
        expr.span,
        fmt::format("a text may stand for at most {} more values and operands than it has bytes",
                    kMostUnwritten));
  }
}

Datum CallReader::append(const Op& op, Arguments arguments, std::span<const Type* const> types) {
  Graph& graph = program_.graph;
  const NodeId node = program_.has_unsure_records
                          ? graph.append_spelled(block_, op, arguments, types)
                          : graph.append(block_, op, arguments, types);
  return op.returns_many() || types.empty() ? Datum::list(graph.results(node)) : graph.result(node);
}

}  // namespace reknit::engine::text
