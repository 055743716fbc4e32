#include "dsl/sema/scope.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/support/spelling.h"

namespace reknit::dsl {

std::optional<Slot> Scope::find(std::string_view name) const {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  return parent_ == nullptr ? std::nullopt : parent_->find(name);
}

Slot Scope::declare(const std::string& name, Span span, StaticType type) {
  if (name != "_" && constant({.kind = syntax::Expr::Kind::Name, .text = name})) {
    error(span, fmt::format("`{}` is a constant, and cannot name anything else", name));
  }
  const Slot slot = temporary(type);
  if (name == "_") return slot;
  facts(slot) = {.name = name, .place = place(span), .type = type, .owner = this};
  return names_[name] = slot;
}

Slot Scope::temporary(StaticType type) const {
  frame_.slots.push_back({.type = type});
  return static_cast<Slot>(frame_.slots.size() - 1);
}

std::optional<engine::Datum> Scope::constant(const syntax::Expr& expr) const {
  const std::optional<engine::Datum> value = constant_of(expr, module_, frame_.constants);
  const Entity* option =
      value && expr.is(syntax::Expr::Kind::Name) ? module_.find(expr.text) : nullptr;
  if (option == nullptr) return value;
  refer(expr.span, option->place());
  return value;
}

bool Scope::reads_limit(const syntax::Expr& constant) const {
  const Entity* option =
      constant.is(syntax::Expr::Kind::Name) ? module_.find(constant.text) : nullptr;
  if (option == nullptr || option->declaration->decorators.empty()) return false;
  if (frame_.limit != nullptr) {
    *frame_.limit = option->qualified_name();
  } else {
    error(constant.span,
          fmt::format("`{}` is a limit, so only a condition may read it", constant.text));
  }
  return true;
}

void Scope::refer(Span span, const Place& definition) const {
  if (module_.is_shipped || span.begin == span.end) return;
  frame_.references.try_emplace({module_.file.source.get(), span.begin},
                                Reference{place(span), definition});
}

void Scope::mention(Slot slot, Span span) const {
  ++facts(slot).mentions;
  if (facts(slot).place.source != nullptr) refer(span, facts(slot).place);
}

void Scope::error(Span span, std::string message, std::string_view code) const {
  frame_.diagnostics.error(module_.file.source, span, std::move(message), code);
}

void Scope::report_unknown(std::string_view name, Span span, std::string message, Hint hint) const {
  if (std::ranges::count(module_.file.broken, name) != 0) return frame_.diagnostics.follow_up();
  frame_.diagnostics.unknown(module_.file.source, span, std::move(message), hint);
}

void Scope::report_unbound(const std::string& name, Span span) const {
  report_unknown(name, span, fmt::format("`{}` is not bound", name), [&] {
    std::vector<std::string_view> known;
    for (const Scope* scope = this; scope != nullptr; scope = scope->parent_) {
      for (const auto& [other, slot] : scope->names_) {
        if (facts(slot).bound) known.emplace_back(other);
      }
    }
    for (const auto& [other, entity] : module_.entities) {
      if (entity.is(syntax::Declaration::Kind::Option)) known.emplace_back(other);
    }
    return engine::did_you_mean(name, known);
  });
}

bool Scope::require(const syntax::Expr& expr, StaticType found, StaticType expected) const {
  if (overlap(found, expected)) return true;
  error(expr.span,
        fmt::format("expected {}, but `{}` is {}", describe(expected), place(expr.span).text(),
                    describe(found)),
        "type");
  return false;
}

Expansion::Expansion(Scope& caller, const Entity& helper, Span span) : frame_(caller.frame()) {
  constexpr std::size_t kMostNested = 16;
  constexpr std::size_t kMostInRule = 1000;
  const std::string& name = helper.declaration->name.text;
  if (std::ranges::count(frame_.expanding, &helper) != 0) {
    caller.error(span, fmt::format("`{}` uses itself; helpers cannot be recursive", name));
  } else if (frame_.expanding.size() >= kMostNested) {
    caller.error(span, fmt::format("helpers are nested more than {} deep", kMostNested));
  } else if (++frame_.expansions > kMostInRule) {
    caller.error(span, fmt::format("one rule uses helpers more than {} times", kMostInRule));
  } else {
    allowed_ = true;
  }
  frame_.expanding.push_back(&helper);
}

}  // namespace reknit::dsl
