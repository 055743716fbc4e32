#include "engine/tools/lsp/sound_rules.h"

#include <algorithm>

namespace reknit::engine::lsp {
namespace {

bool is_rule(const dsl::syntax::Declaration& declaration) {
  return declaration.kind == dsl::syntax::Declaration::Kind::Rule;
}

std::string context_of(const dsl::Library& library, const dsl::Module& own) {
  std::string context;
  for (const std::unique_ptr<dsl::Module>& module : library.modules) {
    if (module.get() != &own) context.append(module->file.source->text()) += '\0';
  }
  for (const dsl::syntax::Declaration& declaration : own.file.declarations) {
    if (!is_rule(declaration)) context.append(own.file.source->text(declaration.span)) += '\0';
  }
  return context;
}

}  // namespace

dsl::RuleFilter SoundRules::filter() {
  return [this, names = std::multiset<std::string_view>()](
             const dsl::Library& library, const dsl::Module& module,
             const dsl::syntax::Declaration& rule) mutable {
    if (names.empty()) {
      std::string context = context_of(library, module);
      if (context != context_) texts_.clear();
      context_ = std::move(context);
      for (const dsl::syntax::Declaration& each : module.file.declarations)
        names.insert(each.name.text);
    }
    return names.count(rule.name.text) == 1 && texts_.contains(module.file.source->text(rule.span));
  };
}

void SoundRules::update(const dsl::Module& module, std::span<const dsl::Span> findings) {
  std::set<std::string, std::less<>> sound;
  std::size_t within_rules = 0;
  for (const dsl::syntax::Declaration& each : module.file.declarations) {
    if (!is_rule(each)) continue;
    const auto count = std::ranges::count_if(findings, [&](dsl::Span at) {
      return each.span.begin <= at.begin && at.begin <= each.span.end;
    });
    within_rules += static_cast<std::size_t>(count);
    if (count == 0) sound.emplace(module.file.source->text(each.span));
  }
  // Any rule that was checked may be why a helper has a finding.
  if (within_rules == findings.size()) texts_ = std::move(sound);
}

}  // namespace reknit::engine::lsp
