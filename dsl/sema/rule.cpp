#include "dsl/sema/rule.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "dsl/sema/assignment.h"
#include "engine/support/spelling.h"

namespace reknit::dsl {
namespace {

bool assigns_to(const syntax::Expr& target, const std::string& name) {
  if (target.is(syntax::Expr::Kind::Name)) return target.text == name;
  return !target.is(syntax::Expr::Kind::Subscript) &&
         std::ranges::any_of(target.children,
                             [&](const syntax::Expr& item) { return assigns_to(item, name); });
}

/// Whether a target is a name or a list of names, without stars or subscripts.
bool is_names(const syntax::Expr& target) {
  return target.is(syntax::Expr::Kind::Name) ||
         (is_sequence(target) && std::ranges::all_of(target.children, is_names));
}

/// Checks the statements of a `rewrite` section into a sequence of steps.
class RewriteChecker {
 public:
  RewriteChecker(Scope& scope, std::vector<Expr>& steps) : scope_(scope), steps_(steps) {}

  void section(const syntax::Section& rewrite) {
    const std::size_t errors = scope_.frame().diagnostics.error_count();
    for (later_ = rewrite.body; !later_.empty();)
      statement(std::exchange(later_, later_.subspan(1)).front());
    const auto changes_graph = [](const Expr& step) { return step.kind != Expr::Kind::Bind; };
    if (std::ranges::none_of(steps_, changes_graph) &&
        errors == scope_.frame().diagnostics.error_count()) {
      scope_.error(rewrite.keyword.span,
                   "the rewrite changes nothing: assign to a name that `match` binds");
    }
  }

 private:
  using Syntax = syntax::Expr;

  Typed check(const Syntax& expr, StaticType expected = {}) {
    Typed typed = check_expression(expr, scope_, Context::Rewrite);
    scope_.require(expr, typed.type, expected);
    return typed;
  }

  void statement(const syntax::Statement& line) {
    const Place place = scope_.place(line.span);
    const Syntax& target = line.target;
    if (line.kind == syntax::Statement::Kind::Delete) {
      Typed node = check_expression(target, scope_, Context::Rewrite);
      if (!node.type.may_be(StaticType::kNode)) {
        scope_.error(target.span,
                     "`del` removes only a matched assert; unused nodes go by themselves");
      }
      steps_.push_back(make_expr(Expr::Kind::Erase, place, std::move(node.expr)));
    } else if (line.kind != syntax::Statement::Kind::Assign) {
      scope_.error(line.span, "`rewrite` holds only assignments and `del`");
    } else if (!line.annotation.is(Syntax::Kind::Omitted)) {
      scope_.error(line.annotation.span, "a rewrite has no annotations; types are inferred");
    } else if (is_tag(target)) {
      steps_.push_back(check_tagging(line, scope_));
    } else {
      Typed value = check(line.value);
      for (const auto& [name, slot] : hidden_) {
        if (assigns_to(target, name)) scope_.alias(name, slot);
      }
      assign(target, std::move(value));
    }
  }

  /// Whether `target` is made of values that the pattern found.
  bool is_matched(const Syntax& target) const {
    if (target.is(Syntax::Kind::Starred) || target.is(Syntax::Kind::Subscript)) {
      return is_matched(target[0]);
    }
    if (is_sequence(target)) {
      return std::ranges::all_of(target.children,
                                 [&](const Syntax& item) { return is_matched(item); });
    }
    const auto slot = target.is(Syntax::Kind::Name) ? scope_.find(target.text) : std::nullopt;
    if (!slot) return false;
    const SlotFacts& facts = scope_.facts(*slot);
    const bool tensors =
        facts.type.may_be(StaticType::kList) && facts.type.item().may_be(StaticType::kTensor);
    return facts.matched && (facts.is_result || tensors || facts.type.may_be(StaticType::kTensor));
  }

  bool is_assigned_later(const Syntax& target) const {
    if (!target.is(Syntax::Kind::Name)) {
      return !target.is(Syntax::Kind::Subscript) &&
             std::ranges::any_of(target.children,
                                 [&](const Syntax& item) { return is_assigned_later(item); });
    }
    return std::ranges::any_of(later_, [&](const syntax::Statement& line) {
      return line.kind == syntax::Statement::Kind::Assign && assigns_to(line.target, target.text);
    });
  }

  /// As in Python, what counts is the last value that a matched name is given.
  void assign(const Syntax& target, Typed value) {
    if (is_matched(target) && !is_assigned_later(target)) return replace(target, std::move(value));
    if (!is_sequence(target)) {
      if (is_matched(target)) hidden_[target.text] = *scope_.find(target.text);
      return bind_locals(target, std::move(value), scope_, steps_);
    }
    std::vector<Typed> parts = unpack(target, std::move(value), scope_, steps_);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Syntax& item = target[i];
      assign(item.is(Syntax::Kind::Starred) ? item[0] : item, std::move(parts[i]));
    }
  }

  void replace(const Syntax& target, Typed value) {
    Typed old = check(target);
    const bool many = old.type.is(StaticType::kList);
    const StaticType expected{many ? StaticType::kList
                                   : StaticType::kValue | (old.type.kinds & StaticType::kList)};
    if (!overlap(value.type, expected) ||
        (old.type.is(StaticType::kTensor) && !value.type.may_be(StaticType::kTensor))) {
      scope_.error(value.expr.place.span,
                   fmt::format("{} cannot replace `{}`, which is {}", describe(value.type),
                               old.expr.place.text(), describe(old.type)));
    }
    const Place place = scope_.place(target.span);
    if (later_.empty() || !is_names(target)) {
      steps_.push_back(
          make_expr(Expr::Kind::Replace, place, std::move(old.expr), std::move(value.expr)));
      return;
    }
    // Later statements see the new values under the names.
    const Slot slot = scope_.temporary(value.type);
    steps_.push_back(make_expr(Expr::Kind::Replace, place, std::move(old.expr),
                               make_bind(slot, std::move(value.expr))));
    bind_locals(target, {make_read(slot, place), value.type}, scope_, steps_);
  }

  Scope& scope_;
  std::vector<Expr>& steps_;
  std::span<const syntax::Statement> later_;
  std::map<std::string, Slot>
      hidden_;  // Matched names that stand for a local until they are replaced.
};

/// The sections in the order match, where, rewrite, example; null for those that are missing.
std::array<const syntax::Section*, 4> sections_of(const syntax::Declaration& rule,
                                                  const Scope& scope) {
  constexpr std::array<std::string_view, 4> kKeywords = {"match", "where", "rewrite", "example"};
  std::array<const syntax::Section*, 4> sections{};
  std::size_t next = 0;
  for (const syntax::Section& section : rule.sections) {
    const auto index = static_cast<std::size_t>(std::ranges::find(kKeywords, section.keyword.text) -
                                                kKeywords.begin());
    if (index < next || index == kKeywords.size()) {
      scope.error(
          section.keyword.span,
          "a rule has `match`, `where`, `rewrite` and `example` in this order, each at most once");
    }
    if (index < kKeywords.size()) sections[index] = &section;
    next = index + 1;
  }
  for (const std::size_t required : {0UL, 2UL}) {
    if (sections[required] == nullptr) {
      scope.error(rule.name.span, fmt::format("the rule has no `{}` section", kKeywords[required]));
    }
  }
  return sections;
}

void warn_of_single_mentions(const Scope& scope, std::size_t matched_slots) {
  for (Slot slot = 0; slot < matched_slots; ++slot) {
    const SlotFacts& facts = scope.facts(slot);
    if (facts.owner != &scope || facts.mentions != 1 || facts.is_result) continue;
    if (facts.name.starts_with('_')) continue;
    scope.frame().diagnostics.add(
        {Diagnostic::Severity::Warning, scope.module().file.source, facts.place.span,
         fmt::format("`{}` is used only once; write `_` to match anything", facts.name),
         "single-use"});
  }
}

}  // namespace

Rule check_rule(const syntax::Declaration& declaration, Scope& scope) {
  Frame& frame = scope.frame();
  const std::size_t errors = frame.diagnostics.error_count();
  Rule rule{.name = declaration.name.text,
            .set = scope.module().set,
            .description = declaration.comment,
            .place = scope.place(declaration.name.span)};

  const auto [match, where, rewrite, example] = sections_of(declaration, scope);
  if (match == nullptr) return rule;
  check_match(*match, scope, rule.pattern);
  if (where != nullptr) check_where(*where, scope, rule.pattern);
  const std::size_t matched_slots = frame.slots.size();
  rule.rewrite = make_expr(Expr::Kind::Sequence, rule.place);
  if (rewrite != nullptr) RewriteChecker(scope, rule.rewrite.operands).section(*rewrite);
  if (example != nullptr) rule.example = &example->body;
  if (frame.diagnostics.error_count() != errors) return rule;

  warn_of_single_mentions(scope, matched_slots);
  rule.splice = find_splice(rule, scope);
  rule.variables.resize(frame.slots.size());
  for (Slot slot = 0; slot < matched_slots; ++slot) {
    const SlotFacts& facts = scope.facts(slot);
    if (facts.owner == &scope) rule.variables[slot] = {facts.name, facts.place};
  }
  return rule;
}

}  // namespace reknit::dsl
