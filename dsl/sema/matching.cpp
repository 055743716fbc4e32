#include <algorithm>

#include <fmt/format.h>

#include "dsl/sema/contract.h"
#include "dsl/sema/expression.h"
#include "dsl/sema/pattern_checker.h"
#include "dsl/sema/rule.h"

namespace reknit::dsl {
namespace {

bool is_starred_in(const syntax::Expr& expr, const std::string& name) {
  if (expr.is(syntax::Expr::Kind::Starred) && expr[0].is(syntax::Expr::Kind::Name))
    return expr[0].text == name;
  return std::ranges::any_of(expr.children,
                             [&](const syntax::Expr& child) { return is_starred_in(child, name); });
}

/// Whether a statement is `name = [comprehension]`, for a `*name` in a list to match as a run.
bool defines_run(const syntax::Statement& line, const syntax::Section& match) {
  return line.target.is(syntax::Expr::Kind::Name) &&
         line.value.is(syntax::Expr::Kind::Comprehension) &&
         std::ranges::any_of(match.body, [&](const syntax::Statement& other) {
           return is_starred_in(other.value, line.target.text);
         });
}

/// Reports the parts of a pattern that share no value with its first part.
void check_connected(const Pattern& pattern, const Scope& scope) {
  std::vector<std::pair<const Constraint*, std::vector<Slot>>> apart;
  for (const Constraint& constraint : pattern.structure) {
    Footprint slots = footprint(constraint);
    slots.binds.insert(slots.binds.end(), slots.needs.begin(), slots.needs.end());
    apart.emplace_back(&constraint, std::move(slots.binds));
  }
  std::vector<bool> reached(scope.frame().slots.size());
  const auto join = [&](const auto& part) {
    const bool first = std::ranges::count(reached, true) == 0;
    const bool touches = std::ranges::any_of(part.second, [&](Slot slot) { return reached[slot]; });
    if (!first && !touches) return false;
    for (const Slot slot : part.second) reached[slot] = true;
    return true;
  };
  while (std::erase_if(apart, join) != 0) {
  }
  if (!apart.empty()) {
    scope.error(apart.back().first->place.span,
                "the pattern is disconnected: this shares no value with the rest of it");
  }
}

}  // namespace

void PatternChecker::statements(const syntax::Section& match, std::optional<Slot> subject) {
  const std::size_t first_slot = scope_.frame().slots.size();
  for (const syntax::Statement& statement : match.body) {
    if (!statement.target.is(Syntax::Kind::Name) || statement.target.text == "_") continue;
    SlotFacts& facts = scope_.facts(find_or_declare(statement.target));
    facts.is_result = statement.value.is(Syntax::Kind::Call);
    if (defines_run(statement, match)) facts.run = &statement.value;
  }
  for (const syntax::Statement& line : match.body) {
    if (subject && &line == &match.body.back()) {
      last_statement(line, *subject);
    } else if (!defines_run(line, match)) {
      statement(line);
    }
  }
  for (std::size_t slot = first_slot; slot < scope_.frame().slots.size(); ++slot) {
    SlotFacts& facts = scope_.frame().slots[slot];
    if (!facts.bound) scope_.report_unbound(facts.name, facts.place.span);
    facts.bound = true;
  }
}

void PatternChecker::last_statement(const syntax::Statement& line, Slot subject) {
  if (line.kind != syntax::Statement::Kind::Expression) {
    return scope_.error(line.span,
                        "a named pattern ends with what it stands for, without `name =`");
  }
  const bool names_it = line.value.is(Syntax::Kind::Named) && !scope_.find(line.value.text);
  if (names_it) scope_.alias(line.value.text, subject);
  constrain(names_it ? line.value[0] : line.value, subject);
}

void PatternChecker::conditions(const syntax::Section& where,
                                engine::FunctionRef<bool(const std::string&)> is_parameter) {
  for (const syntax::Statement& line : where.body) {
    const bool binds = line.kind == syntax::Statement::Kind::Assign;
    if (!binds && line.kind != syntax::Statement::Kind::Expression) {
      scope_.error(line.span, "`where` holds only conditions and bindings");
      continue;
    }
    std::string limit;
    std::string* const outer = std::exchange(scope_.frame().limit, binds ? nullptr : &limit);
    Typed value = check_expression(line.value, scope_, Context::Condition);
    scope_.frame().limit = outer;
    const Syntax& target = line.target;
    if (!binds) {
      scope_.require(line.value, value.type, {StaticType::kBool});
      add(Guard{std::move(value.expr), std::move(limit)}, line.value);
    } else if (is_sequence(target)) {
      const Slot list = scope_.temporary(value.type);
      add(ValueOf{list, std::move(value.expr)}, line.value);
      constrain(target, list);
    } else if (!target.is(Syntax::Kind::Name)) {
      scope_.error(target.span, "expected a name, or a list of names");
    } else if (scope_.find(target.text) && !is_parameter(target.text)) {
      scope_.error(target.span, fmt::format("`{}` is bound already; `==` compares", target.text));
    } else {
      add(ValueOf{variable(target, value.type), std::move(value.expr)}, line.value);
    }
  }
}

void PatternChecker::statement(const syntax::Statement& line) {
  const bool assigns = line.kind == syntax::Statement::Kind::Assign;
  if (!assigns && line.kind != syntax::Statement::Kind::Expression) {
    return scope_.error(line.span, "`match` holds only `name = pattern` and bare patterns");
  }
  if (!line.annotation.is(Syntax::Kind::Omitted)) {
    return scope_.error(line.annotation.span,
                        "a pattern has no annotations; test types in `where`");
  }
  const bool named = assigns && line.target.is(Syntax::Kind::Name) && line.target.text != "_";
  const Slot subject = named ? variable(line.target, {}) : scope_.temporary();
  constrain(line.value, subject);
  if (assigns && is_sequence(line.target)) {
    constrain(line.target, subject);
  } else if (assigns && !line.target.is(Syntax::Kind::Name)) {
    scope_.error(line.target.span, "expected a name, or a list of names");
  }
}

void check_match(const syntax::Section& match, Scope& scope, Pattern& pattern) {
  const std::size_t errors = scope.frame().diagnostics.error_count();
  PatternChecker(scope, pattern.structure).statements(match, std::nullopt);
  if (scope.frame().diagnostics.error_count() == errors) check_connected(pattern, scope);
}

void check_where(const syntax::Section& where, Scope& scope, Pattern& pattern) {
  const std::size_t first_slot = scope.frame().slots.size();
  PatternChecker(scope, pattern.conditions).conditions(where, [](const std::string&) {
    return false;
  });
  for (std::size_t slot = first_slot; slot < scope.frame().slots.size(); ++slot) {
    scope.frame().slots[slot].matched = false;
  }
}

void check_named_pattern(const Entity& entity, Scope& scope) {
  if (has_contract(entity)) {
    Scope own(scope.frame(), scope.module());
    check_contract(entity, own);
  }
  std::vector<Slot> parameters(entity.declaration->parameters.size());
  std::ranges::generate(parameters, [&] { return scope.temporary(); });
  std::vector<Constraint> unused;
  const Expansion expansion(scope, entity, entity.declaration->name.span);
  PatternChecker(scope, unused).expand(entity, parameters, scope.temporary());
}

}  // namespace reknit::dsl
