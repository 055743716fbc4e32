// The part of the pattern checker for lists: items, gaps, runs and comprehensions.

#include <utility>

#include <fmt/format.h>

#include "dsl/sema/expression.h"
#include "dsl/sema/pattern_checker.h"
#include "engine/support/spelling.h"

namespace reknit::dsl {
namespace {

bool is_call_of(const syntax::Expr& expr, std::string_view name) {
  return expr.is(syntax::Expr::Kind::Call) && expr[0].is(syntax::Expr::Kind::Name) &&
         expr[0].text == name;
}

}  // namespace

void PatternChecker::list(const Syntax& expr, Slot subject) {
  narrow(subject, {StaticType::kList}, expr);
  const StaticType item = scope_.facts(subject).type.item();
  ListOf list{.list = subject};
  if (expr.is(Syntax::Kind::Comprehension)) {
    list.segments.push_back(stretch(expr, item));
  } else {
    for (const Syntax& child : expr.children) {
      list.segments.push_back(child.is(Syntax::Kind::Starred) ? stretch(child[0], item)
                                                              : Segment{.term = term(child, item)});
    }
  }
  add(std::move(list), expr);
}

/// What follows a `*` in a list.
Segment PatternChecker::stretch(const Syntax& expr, StaticType item) {
  const auto slot = expr.is(Syntax::Kind::Name) ? scope_.find(expr.text) : std::nullopt;
  if (const Syntax* definition = slot ? std::exchange(scope_.facts(*slot).run, nullptr) : nullptr) {
    Segment segment = stretch(*definition, item);
    ++scope_.facts(*slot).mentions;
    segment.term = Term::of(variable(expr, StaticType::list_of(item.kinds)));
    return segment;
  }
  Segment segment{.kind = Segment::Kind::Run};
  Run& run = segment.run;
  if (expr.is(Syntax::Kind::Comprehension)) {
    comprehension(expr, item, run);
  } else if (over_results(expr, run)) {
    run.item = scope_.temporary(item);
    run.variables = run.locals = {run.item};
  } else {
    segment = {.kind = Segment::Kind::Gap, .term = term(expr, StaticType::list_of(item.kinds))};
  }
  return segment;
}

/// Reads `results` and `results[from:to]`.
bool PatternChecker::over_results(const Syntax& expr, Run& run) {
  const bool sliced = expr.is(Syntax::Kind::Subscript) && expr[1].is(Syntax::Kind::Slice);
  const Syntax& results = sliced ? expr[0] : expr;
  if (!names_results(results)) return false;
  if (sliced && !expr[1][2].is(Syntax::Kind::Omitted)) {
    scope_.error(expr[1][2].span, "a run of results has no step");
  }
  run.lists = {term(results, {StaticType::kList})};
  const bool from_start = !sliced || expr[1][0].is(Syntax::Kind::Omitted);
  run.from =
      from_start ? Term::of(engine::Datum::integer(0)) : term(expr[1][0], {StaticType::kInt});
  run.to_end = !sliced || expr[1][1].is(Syntax::Kind::Omitted);
  if (!run.to_end) run.to = term(expr[1][1], {StaticType::kInt});
  return true;
}

/// Reads what a comprehension runs over, and returns how many loop variables that gives.
std::size_t PatternChecker::loop_source(const Syntax& source, Run& run) {
  const std::size_t count = source.children.size() - 1;
  if (is_call_of(source, "range") && (count == 1 || count == 2)) {
    run.over = Run::Over::Range;
    run.from =
        count == 1 ? Term::of(engine::Datum::integer(0)) : term(source[1], {StaticType::kInt});
    run.to = term(source[count], {StaticType::kInt});
    return 1;
  }
  if (is_call_of(source, "pairwise") && count == 1) {
    run.over = Run::Over::Pairwise;
    run.lists = {term(source[1], {StaticType::kList})};
    return 2;
  }
  if (over_results(source, run)) return 1;
  run.over = Run::Over::Lists;
  const bool zipped = is_call_of(source, "zip");
  for (const Syntax& list :
       zipped ? std::span(source.children).subspan(1) : std::span(&source, 1)) {
    run.lists.push_back(term(list, {StaticType::kList}));
  }
  return run.lists.size();
}

void PatternChecker::comprehension(const Syntax& expr, StaticType item, Run& run) {
  const std::size_t expected = loop_source(expr[2], run);
  const std::size_t first_slot = scope_.frame().slots.size();
  Scope inside(&scope_);
  const Syntax& target = expr[1];
  for (const Syntax& name :
       is_sequence(target) ? std::span(target.children) : std::span(&target, 1)) {
    if (!name.is(Syntax::Kind::Name)) scope_.error(name.span, "expected a name");
    run.variables.push_back(inside.declare(name.text, name.span));
  }
  if (run.variables.size() != expected) {
    scope_.error(target.span, "this loop has " + engine::counted(expected, "variable"));
  }
  run.item = scope_.temporary(item);
  PatternChecker(inside, run.body.structure).constrain(expr[0], run.item);
  for (const Slot slot : run.variables) {
    if (!scope_.facts(slot).matched) {
      scope_.error(target.span, "the element must have each loop variable as a whole argument");
    }
  }
  for (const Syntax& test : std::span(expr.children).subspan(3)) {
    Typed condition = check_expression(test, inside, Context::Pattern);
    run.body.conditions.push_back({Guard{std::move(condition.expr)}, scope_.place(test.span)});
  }
  for (auto slot = static_cast<Slot>(first_slot); slot < scope_.frame().slots.size(); ++slot) {
    if (scope_.facts(slot).owner != &scope_.top()) run.locals.push_back(slot);
  }
}

}  // namespace reknit::dsl
