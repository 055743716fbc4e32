#include "engine/tools/lsp/navigation.h"

#include <algorithm>

#include <fmt/format.h>

#include "dsl/syntax/literals.h"
#include "dsl/syntax/parser.h"
#include "engine/passes/pass.h"
#include "rules/shipped.h"

namespace reknit::engine::lsp {

namespace {

Json location_of(const Workspace& workspace, const Site& site) {
  return {{"uri", workspace.uri_for(site)}, {"range", site.range}};
}

/// The first body that the prelude gives an op.
Json body_of(const Workspace& workspace, const Op& op) {
  const std::string start = fmt::format("\nop \"{}::{}", op.space, op.base);
  for (const ShippedFile& file : prelude_files()) {
    const std::size_t at = std::min(file.text.find(start + '('), file.text.find(start + '.'));
    if (at == std::string_view::npos) continue;
    const dsl::Source source(std::string(file.path), std::string(file.text));
    const auto end = static_cast<std::uint32_t>(at + start.size());
    const Range range = Embedding(source, std::make_shared<Text>(source.text()))
                            .range({end - static_cast<std::uint32_t>(op.base.size()), end});
    return location_of(workspace, {source.path(), &source, range});
  }
  return nullptr;
}

bool is_same(const Occurrence& a, const Occurrence& b) {
  if (a.definition || b.definition) return a.definition == b.definition;
  return a.name == b.name && a.meaning.role == b.meaning.role && a.meaning.ops == b.meaning.ops;
}

/// Calls `visit` for each document that may hold the name. A variable is in only one.
void visit_holders(Workspace& workspace, Analysis& analysis, const Occurrence& wanted,
                   const std::function<void(Analysis&)>& visit) {
  if (wanted.meaning.role == Meaning::Role::Variable ||
      analysis.document().language == Language::Graph)
    return visit(analysis);
  workspace.search(wanted.name,
                   wanted.definition ? wanted.definition->path : analysis.document().path, visit);
}

[[noreturn]] void refuse(const std::string& reason) {
  throw Failure(Failure::Code::Failed, reason);
}

const Occurrence& renamable_at(Analysis& analysis, Position position) {
  using enum Meaning::Role;
  const Occurrence* found = analysis.occurrence_at(position);
  if (found == nullptr) refuse("there is no name here, in a declaration that parses");
  const Meaning::Role role = found->meaning.role;
  if (!found->definition || role == Op || role == Import || role == Namespace ||
      found->definition->shipped != nullptr)
    refuse(fmt::format("`{}` is no name of your own", found->name));
  const dsl::Place& place = found->meaning.definition;
  if (place.source->text(place.source->line_around(place.span)).starts_with("op "))
    refuse(fmt::format("`{}` is named by the schema of its op", found->name));
  return *found;
}

/// The lines of the declaration that holds an occurrence, or else that of the occurrence alone.
Range surroundings_of(const Occurrence& occurrence) {
  if (occurrence.part == nullptr) return occurrence.range;
  for (const dsl::syntax::Declaration& declaration : occurrence.part->module->file.declarations) {
    if (const Range range = occurrence.part->embedding.range(declaration.span);
        range.touches(occurrence.range))
      return range;
  }
  return occurrence.range;
}

/// In `only` or `disable`, the name of a rule would stand for this too.
bool is_stage(const std::string& name) {
  return std::ranges::count(shipped_files(), name, &ShippedFile::set) != 0 ||
         std::ranges::any_of(kPasses, [&](const auto describe) { return describe().name == name; });
}

/// A new name must capture no other, and no mention may hide in a declaration that does not parse.
void require_room(Analysis& analysis, const Occurrence& renamed,
                  std::span<const Occurrence* const> uses, const std::string& name) {
  using enum Meaning::Role;
  const Meaning::Role role = renamed.meaning.role;
  const bool is_local = role == Variable || role == Parameter || role == Argument;
  const std::string& path = analysis.document().path;
  for (const Part& part : analysis.parts()) {
    const bool is_global = !is_local && part.language == Language::Rules && !part.may_be_wrong;
    if (is_global && !part.module->file.broken.empty())
      refuse(path + " has a syntax error, which may hide a use of the name");
    const dsl::Entity* entity = uses.empty() ? nullptr : part.module->find(name);
    if (entity != nullptr && role != Rule &&
        (!is_local || entity->is(dsl::syntax::Declaration::Kind::Option)))
      refuse(fmt::format("`{}` is taken, at {}", name, entity->place().describe()));
  }
  for (const Occurrence& other :
       uses.empty() ? std::vector<Occurrence>() : analysis.occurrences()) {
    if (other.name != name || other.meaning.role == Attribute || other.meaning.role == Argument ||
        (other.meaning.role == Rule) != (role == Rule))
      continue;
    const auto is_near = [&](const Occurrence* use) {
      return use->meaning.role != Argument && surroundings_of(*use).touches(other.range);
    };
    if (!is_local || (!other.meaning.is_method && std::ranges::any_of(uses, is_near)))
      refuse(fmt::format("`{}` is taken, at {}:{}", name, path, other.range.start.line + 1));
  }
}

}  // namespace

Json definition_at(Workspace& workspace, Analysis& analysis, Position position) {
  const Occurrence* found = analysis.occurrence_at(position);
  if (found == nullptr) return nullptr;
  if (found->definition) return location_of(workspace, *found->definition);
  return found->meaning.role == Meaning::Role::Op ? body_of(workspace, *found->meaning.ops.front())
                                                  : nullptr;
}

Json references_at(Workspace& workspace, Analysis& analysis, Position position,
                   bool with_definition) {
  const Occurrence* wanted = analysis.occurrence_at(position);
  if (wanted == nullptr) return nullptr;
  Json locations = Json::array();
  if (with_definition && wanted->definition)
    locations.push_back(location_of(workspace, *wanted->definition));
  visit_holders(workspace, analysis, *wanted, [&](Analysis& holder) {
    for (const Occurrence& each : holder.occurrences()) {
      const Site site{holder.document().path, nullptr, each.range};
      if (is_same(each, *wanted) && wanted->definition != site)
        locations.push_back(location_of(workspace, site));
    }
  });
  return locations;
}

Json prepare_rename_at(Analysis& analysis, Position position) {
  return renamable_at(analysis, position).range;
}

Json rename_at(Workspace& workspace, Analysis& analysis, Position position,
               const std::string& name) {
  const Occurrence& renamed = renamable_at(analysis, position);
  const dsl::Source source("", name);
  const Tokens tokens = scan(source);
  const bool is_ascii =
      std::ranges::all_of(name, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
  if (tokens.size() != 1 || tokens.front().kind != Token::Kind::Word ||
      tokens.front().text != name || !is_ascii || name == "_" || dsl::is_reserved(name) ||
      dsl::constant_named(name))
    refuse(fmt::format("`{}` cannot be a name", name));

  if (renamed.meaning.role == Meaning::Role::Rule && is_stage(name))
    refuse(fmt::format("`{}` is taken by a pass or a shipped set", name));

  Json changes = Json::object();
  if (name == renamed.name) return {{"changes", changes}};
  visit_holders(workspace, analysis, renamed, [&](Analysis& holder) {
    std::vector<const Occurrence*> uses;
    for (const Occurrence& each : holder.occurrences()) {
      if (is_same(each, renamed)) uses.push_back(&each);
    }
    if (uses.empty() && !holder.depends_on(renamed.definition.value_or(Site()).path)) return;
    require_room(holder, renamed, uses, name);
    for (const Occurrence* use : uses) {
      changes[workspace.uri_for({holder.document().path})].push_back(
          {{"range", use->range}, {"newText", name}});
    }
  });
  return {{"changes", changes}};
}

}  // namespace reknit::engine::lsp
