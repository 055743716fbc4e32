#include "dsl/check/rule.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "dsl/check/expression.h"
#include "dsl/check/matching.h"
#include "dsl/check/splice.h"
#include "engine/support/spelling.h"

namespace reknit::dsl {
namespace {

/// Checks the statements of a `rewrite` section into a sequence of steps.
class RewriteChecker {
 public:
  RewriteChecker(Scope& scope, std::vector<Expr>& steps) : scope_(scope), steps_(steps) {}

  void section(const syntax::Section& rewrite) {
    const std::size_t errors = scope_.frame().diagnostics.error_count();
    for (const syntax::Statement& line : rewrite.body)
      statement(line, &line == &rewrite.body.back());
    const auto changes_graph = [](const Expr& step) { return step.kind != Expr::Kind::Bind; };
    if (std::ranges::none_of(steps_, changes_graph) &&
        errors == scope_.frame().diagnostics.error_count()) {
      scope_.error(rewrite.keyword.span,
                   "the rewrite changes nothing: assign to a name that `match` binds");
    }
  }

 private:
  using Syntax = syntax::Expr;

  Typed check(const Syntax& expr, Sort expected = {}) {
    Typed typed = check_expression(expr, scope_, Context::Rewrite);
    scope_.require(expr, typed.sort, expected);
    return typed;
  }

  void statement(const syntax::Statement& line, bool last) {
    const Place place = scope_.place(line.span);
    const Syntax& target = line.target;
    if (line.kind == syntax::Statement::Kind::Delete) {
      Typed node = check_expression(target, scope_, Context::Rewrite);
      if (!node.sort.may_be(Sort::kNode)) {
        scope_.error(target.span,
                     "`del` removes only a matched assert; unused nodes go by themselves");
      }
      steps_.push_back(make_expr(Expr::Kind::Erase, place, std::move(node.expr)));
    } else if (line.kind != syntax::Statement::Kind::Assign) {
      scope_.error(line.span, "`rewrite` holds only assignments and `del`");
    } else if (!line.annotation.is(Syntax::Kind::Omitted)) {
      scope_.error(line.annotation.span, "a rewrite has no annotations; types are inferred");
    } else if (is_tag(target)) {
      steps_.push_back(
          make_expr(Expr::Kind::Tag, place, check(target[0][0], {Sort::kValue}).expr,
                    check(target[1], {Sort::kString}).expr,
                    check(line.value, {Sort::kNumber | Sort::kString | Sort::kNone}).expr));
    } else {
      assign(target, check(line.value), last);
    }
  }

  /// Whether `target` is made of values that the pattern found.
  bool is_matched(const Syntax& target) const {
    if (target.is(Syntax::Kind::Starred) || target.is(Syntax::Kind::Subscript)) {
      return is_matched(target[0]);
    }
    if (target.is(Syntax::Kind::List) || target.is(Syntax::Kind::Tuple)) {
      return std::ranges::all_of(target.children,
                                 [&](const Syntax& item) { return is_matched(item); });
    }
    const auto slot = target.is(Syntax::Kind::Name) ? scope_.find(target.text) : std::nullopt;
    if (!slot) return false;
    const SlotFacts& facts = scope_.facts(*slot);
    const bool tensors = facts.sort.may_be(Sort::kList) && facts.sort.item().may_be(Sort::kTensor);
    return facts.matched && (facts.is_result || tensors || facts.sort.may_be(Sort::kTensor));
  }

  void assign(const Syntax& target, Typed value, bool last) {
    if (is_matched(target)) return replace(target, std::move(value), last);
    if (!target.is(Syntax::Kind::List) && !target.is(Syntax::Kind::Tuple)) {
      return bind_locals(target, std::move(value), scope_, steps_);
    }
    std::vector<Typed> parts = unpack(target, std::move(value), scope_, steps_);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Syntax& item = target[i];
      assign(item.is(Syntax::Kind::Starred) ? item[0] : item, std::move(parts[i]), last);
    }
  }

  void replace(const Syntax& target, Typed value, bool last) {
    Typed old = check(target);
    const bool many = old.sort.is(Sort::kList);
    const Sort expected{many ? Sort::kList : Sort::kValue | (old.sort.kinds & Sort::kList)};
    if (!overlap(value.sort, expected) ||
        (old.sort.is(Sort::kTensor) && !value.sort.may_be(Sort::kTensor))) {
      scope_.error(value.expr.place.span,
                   fmt::format("{} cannot replace `{}`, which is {}", describe(value.sort),
                               old.expr.place.text(), describe(old.sort)));
    }
    // As in Python, later statements see the new value under the name.
    if (target.is(Syntax::Kind::Name) && !last) {
      const Slot slot = scope_.temporary(value.sort);
      scope_.alias(target.text, slot);
      value.expr = make_bind(slot, std::move(value.expr));
    }
    steps_.push_back(make_expr(Expr::Kind::Replace, scope_.place(target.span), std::move(old.expr),
                               std::move(value.expr)));
  }

  Scope& scope_;
  std::vector<Expr>& steps_;
};

/// The sections in the order match, where, rewrite, example; null for those that are missing.
std::array<const syntax::Section*, 4> sections_of(const syntax::Declaration& rule,
                                                  const Scope& scope) {
  constexpr std::array<std::string_view, 4> kKeywords = {"match", "where", "rewrite", "example"};
  std::array<const syntax::Section*, 4> sections{};
  std::size_t next = 0;
  for (const syntax::Section& section : rule.sections) {
    const auto index =
        std::size_t(std::ranges::find(kKeywords, section.keyword.text) - kKeywords.begin());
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
    scope.frame().diagnostics.warning(
        scope.module().file.source, facts.place.span,
        fmt::format("`{}` is used only once; write `_` to match anything", facts.name));
  }
}

}  // namespace

void decorate(std::span<const syntax::Name> decorators, const Scope& scope, Rule& rule) {
  constexpr std::array<std::string_view, 3> kNames = {"approx", "lowering", "cheaper"};
  const std::array flags = {&rule.approx, &rule.lowering, &rule.cheaper};
  for (const syntax::Name& decorator : decorators) {
    if (const auto* found = std::ranges::find(kNames, decorator.text); found != kNames.end()) {
      *flags[std::size_t(found - kNames.begin())] = true;
    } else {
      scope.error(decorator.span, fmt::format("unknown decorator `@{}`{}", decorator.text,
                                              engine::did_you_mean(decorator.text, kNames)));
    }
  }
}

Rule check_rule(const syntax::Declaration& declaration, Scope& scope) {
  Frame& frame = scope.frame();
  const std::size_t errors = frame.diagnostics.error_count();
  Rule rule{.name = declaration.name.text,
            .set = scope.module().set,
            .description = declaration.comment,
            .place = scope.place(declaration.name.span)};
  decorate(declaration.decorators, scope, rule);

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
