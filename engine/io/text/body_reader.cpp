#include "engine/io/text/body_reader.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/io/text/state.h"
#include "engine/io/text/types.h"
#include "engine/support/utf8.h"

namespace reknit::engine::text {
namespace {

using dsl::syntax::Statement;

bool is_tag(const Expr& target) {
  return target.is(Expr::Kind::Subscript) && target[0].is(Expr::Kind::Attribute) &&
         target[0].text == "meta";
}

void forbid_subgraphs(Arguments data, dsl::Span span) {
  for_each_leaf(data, [&](const Datum& leaf) {
    if (leaf.is(Datum::Kind::Block))
      throw Mistake(span, "a subgraph can only be an argument of a call");
  });
}

}  // namespace

bool attempt(const dsl::SourcePtr& source, dsl::Diagnostics& diagnostics, dsl::Span span,
             const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const UnknownName& unknown) {
    diagnostics.unknown(source, unknown.span, unknown.what(), unknown.hint);
  } catch (const Mistake& mistake) {
    diagnostics.error(source, mistake.span, mistake.what());
  } catch (const SizeError& error) {
    diagnostics.error(source, span, error.what());
  } catch (const AlreadyReported&) {
    return false;
  }
  return false;
}

BodyReader::BodyReader(const dsl::SourcePtr& source, dsl::Diagnostics& diagnostics,
                       Program& program, Overloads& overloads, BlockId block,
                       CallReader::FindSubgraph find_subgraph)
    : source_(source),
      diagnostics_(diagnostics),
      program_(program),
      block_(block),
      calls_(*source, program, overloads, block, std::move(find_subgraph)) {}

void BodyReader::read(std::span<const dsl::syntax::Parameter> inputs,
                      std::span<const Statement> body) {
  for (const auto& input : inputs) {
    const auto add = [&] {
      add_input(input.name.text, input.name.span, input.annotation, input.value);
    };
    if (!attempt(source_, diagnostics_, input.name.span, add))
      calls_.define(input.name.text, Datum::unbound());
  }
  for (const Statement& statement : body) {
    if (!attempt(source_, diagnostics_, statement.span, [&] { perform(statement); }))
      spoil(statement.target);
    if (statement.kind != Statement::Kind::Return) continue;
    if (&statement != &body.back())
      diagnostics_.error(source_, std::next(&statement)->span, "nothing can follow `return`");
    return;
  }
  diagnostics_.error(source_, body.empty() ? dsl::Span() : body.back().span,
                     "a graph ends with `return`");
}

void BodyReader::add_input(const std::string& name, dsl::Span span, const Expr& annotation,
                           const Expr& holder) {
  if (calls_.defines(name)) throw Mistake(span, fmt::format("`{}` is already defined", name));
  if (annotation.is(Expr::Kind::Omitted)) {
    throw Mistake(span, fmt::format("an input needs a type, as in `{}: float32[4]`", name));
  }
  const std::optional<State::Kind> kind = state_kind(holder);
  if (!kind && !holder.is(Expr::Kind::Omitted)) {
    throw Mistake(
        holder.span,
        "expected `parameter(...)`, `buffer(...)`, `transient_buffer(...)` or `constant(...)`");
  }
  if (kind && block_ != Graph::kMain)
    throw Mistake(holder.span, "only the first graph holds state; pass it as an operand");

  const Type* type =
      read_type(annotation, *source_, program_.types, kind == State::Kind::Parameter);
  if (kind && !type->is_tensor()) throw Mistake(holder.span, "only a tensor can be state");
  const Datum input = program_.graph.add_input(block_, type);
  program_.graph.set_name(input.id(), name);
  if (kind) {
    State state = read_state({.kind = *kind, .path = name}, holder, *type, *source_, program_,
                             [&](const Expr& tied) { return calls_.evaluate(tied); });
    if (!paths_.insert(state.path).second) {
      throw Mistake(holder.span, "another input has the path " + quote(state.path));
    }
    program_.signature.state.emplace(input.id(), std::move(state));
  }
  calls_.define(name, input);
}

void BodyReader::perform(const Statement& statement) {
  const Expr& target = statement.target;
  if (statement.kind == Statement::Kind::Return) return set_outputs(statement.value);
  if (statement.kind == Statement::Kind::Delete)
    throw Mistake(statement.span, "a graph has no `del`");
  if (statement.kind == Statement::Kind::Assert)
    throw Mistake(statement.span, "a graph has no `assert`; call `_assert_scalar`");
  if (statement.kind == Statement::Kind::Expression) {
    if (!statement.value.is(Expr::Kind::Call))
      throw Mistake(statement.span, "expected a call or an assignment");
    calls_.evaluate_assigned(statement);
  } else if (statement.value.is(Expr::Kind::Omitted) || state_kind(statement.value)) {
    if (!target.is(Expr::Kind::Name)) throw Mistake(target.span, "expected the name of an input");
    if (describes_symbol(statement.annotation)) {
      declare_symbol({target.text, target.span}, statement.annotation, program_);
    } else {
      add_input(target.text, target.span, statement.annotation, statement.value);
    }
  } else if (is_tag(target) && statement.annotation.is(Expr::Kind::Omitted)) {
    set_tag(target, statement.value);
  } else {
    const std::size_t first_new = program_.graph.value_capacity();
    assign(target, calls_.evaluate_assigned(statement), first_new);
  }
}

void BodyReader::assign(const Expr& target, const Datum& datum, std::size_t first_new) {
  if (target.is(Expr::Kind::Name)) return define(target, datum, first_new);
  if (!target.is(Expr::Kind::Tuple) && !target.is(Expr::Kind::List)) {
    throw Mistake(target.span,
                  "expected a name, a list of names, or a tag such as `y.meta[\"key\"]`");
  }
  const std::size_t count = datum.is_list() ? datum.items().size() : 0;
  if (!datum.is_list() || count != target.children.size()) {
    throw Mistake(target.span, datum.is_list()
                                   ? fmt::format("the names number {}, but the results {}",
                                                 target.children.size(), count)
                                   : "there is one result here, not a list");
  }
  for (std::size_t i = 0; i < count; ++i) assign(target[i], datum.items()[i], first_new);
}

void BodyReader::define(const Expr& name, const Datum& datum, std::size_t first_new) {
  const Arguments items = datum.is_list() ? datum.items() : Arguments(&datum, 1);
  // Lists that were built from one another could otherwise double with every line.
  if (std::ranges::any_of(items, &Datum::is_list) ||
      items.size() > source_->text().size() + program_.graph.value_capacity()) {
    throw Mistake(name.span, "a name cannot hold a list of lists, or a list this long");
  }
  forbid_subgraphs(items, name.span);
  if (name.text == "_") return;
  calls_.define(name.text, datum);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (!items[i].is_value() || items[i].id().index() < first_new) continue;
    program_.graph.set_name(items[i].id(),
                            datum.is_list() ? fmt::format("{}_{}", name.text, i) : name.text);
  }
}

void BodyReader::set_tag(const Expr& target, const Expr& value) {
  const Datum tagged = calls_.evaluate(target[0][0]);
  if (!tagged.is_value()) throw Mistake(target[0][0].span, "only a value has tags");
  const Datum tag = calls_.evaluate(value);
  for_each_leaf({&tag, 1}, [&](const Datum& leaf) {
    if (leaf.is_value() || leaf.is(Datum::Kind::Block))
      throw Mistake(value.span, "a tag is a literal");
  });
  program_.tags[tagged.id()].insert_or_assign(read_string(target[1]), program_.own(tag));
}

void BodyReader::set_outputs(const Expr& returned) {
  std::vector<Datum> values;
  std::vector<Output> purposes;
  if (returned.is(Expr::Kind::Tuple)) {
    for (const Expr& item : returned.children) add_output(item, values, purposes);
  } else if (!returned.is(Expr::Kind::Omitted)) {
    add_output(returned, values, purposes);
    if (const Datum only = values.size() == 1 ? values.front() : Datum(); only.is_list()) {
      values.assign(only.items().begin(), only.items().end());
    }
  }
  forbid_subgraphs(values, returned.span);
  if (std::ranges::any_of(values, &Datum::is_list)) {
    throw Mistake(returned.span, "an output cannot be a list; `*` unpacks one");
  }
  purposes.resize(values.size());
  program_.graph.set_outputs(block_, values);
  if (block_ == Graph::kMain) program_.signature.outputs = std::move(purposes);
}

void BodyReader::add_output(const Expr& expr, std::vector<Datum>& values,
                            std::vector<Output>& purposes) {
  const bool is_mutation = calls(expr, "mutation");
  if (!is_mutation && !calls(expr, "internal")) return calls_.evaluate_into(expr, values);
  if (block_ != Graph::kMain) throw Mistake(expr.span, "a subgraph has only plain outputs");
  if (arguments_of(expr).size() != (is_mutation ? 2 : 1)) {
    throw Mistake(expr.span, "expected `mutation(input, value)` or `internal(value)`");
  }
  Output purpose{.kind = is_mutation ? Output::Kind::Mutation : Output::Kind::Other};
  if (is_mutation) {
    const Datum input = calls_.evaluate(expr[1]);
    if (!input.is_tensor() || program_.graph.is_call(program_.graph.producer(input.id()))) {
      throw Mistake(expr[1].span, "expected a tensor that is an input of the graph");
    }
    purpose.mutated = input.id();
  }
  const Datum value = calls_.evaluate(expr.children.back());
  if (is_mutation ? !value.is_tensor() : value.is_list())
    throw Mistake(expr.children.back().span, "expected a tensor");
  purposes.resize(values.size());
  purposes.push_back(purpose);
  values.push_back(value);
}

void BodyReader::spoil(const Expr& target) {
  if (target.is(Expr::Kind::Name)) calls_.define(target.text, Datum::unbound());
  if (target.is(Expr::Kind::Subscript)) return;
  for (const Expr& part : target.children) spoil(part);
}

}  // namespace reknit::engine::text
