// The part of the analysis that finds what is wrong, and what may have been meant.

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "engine/io/text/text.h"
#include "engine/match/plan.h"
#include "engine/tools/lsp/analysis.h"

namespace reknit::engine::lsp {

namespace {

/// The last word that `message` quotes.
std::string_view last_quoted(std::string_view message) {
  message = message.substr(0, message.rfind('`'));
  const auto start =
      std::ranges::find_if_not(message.rbegin(), message.rend(), is_word_character).base();
  return {start, message.end()};
}

/// The word that a message takes for a misspelling, and the one that it suggests.
std::optional<std::pair<std::string_view, std::string_view>> suggestion_in(
    std::string_view message) {
  constexpr std::string_view kHint = "; did you mean `";
  const std::size_t hint = message.rfind(kHint);
  if (hint == std::string_view::npos || !message.ends_with("`?")) return std::nullopt;
  const std::string_view meant = message.substr(hint + kHint.size());
  const std::string_view said = message.substr(0, hint);
  const std::size_t stray = said.find("` is ");  // As in "`k` is not bound".
  return {{last_quoted(said.starts_with('`') && stray != std::string_view::npos
                           ? said.substr(0, stray + 1)
                           : said),
           meant.substr(0, meant.size() - 2)}};
}

/// One root reaches all the rest, and planning is the dearest step of all.
bool may_have_several_roots(const dsl::Pattern& pattern) {
  std::vector<dsl::Slot> roots;
  std::vector<dsl::Slot> bound;
  for (const dsl::Constraint& constraint : pattern.structure) {
    if (const auto* call = constraint.as<dsl::CallOf>()) roots.push_back(call->result);
    if (const auto* choice = constraint.as<dsl::OneOf>()) roots.push_back(choice->subject);
    if (const auto* chain = constraint.as<dsl::ChainOf>()) roots.push_back(chain->result);
    std::ranges::copy(footprint(constraint).binds, std::back_inserter(bound));
  }
  return std::ranges::count_if(
             roots, [&](dsl::Slot slot) { return std::ranges::count(bound, slot) == 1; }) != 1;
}

}  // namespace

Json to_diagnostic(Range range, Diagnostic::Severity severity, std::string_view code,
                   const std::string& message) {
  return {{"range", range},
          {"severity", static_cast<int>(severity) + 1},
          {"code", code},
          {"source", "reknit"},
          {"message", message}};
}

void Analysis::add_finding(const dsl::Diagnostic& diagnostic, const Embedding& embedding) {
  // Python may supply what the text lacks.
  if (diagnostic.code == "extern") return;
  if (diagnostic.code != "syntax") faulty_.push_back(diagnostic.span);
  const bool is_open = diagnostic.message.ends_with("unless Python loads the file");
  const Range range = embedding.range(diagnostic.span);
  Finding finding{
      to_diagnostic(range, is_open ? Diagnostic::Severity::Warning : diagnostic.severity,
                    diagnostic.code, diagnostic.message),
      range};
  for (const dsl::Diagnostic& note : diagnostic.notes) {
    if (const Site site = site_of({note.source.get(), note.span}); site.shipped == nullptr) {
      finding.diagnostic["relatedInformation"].push_back(
          {{"location", {{"uri", uri_of(site.path)}, {"range", site.range}}},
           {"message", note.message}});
    }
  }
  if (const auto suggestion = suggestion_in(diagnostic.message)) {
    const dsl::Span word = find_word(*diagnostic.source, diagnostic.span, suggestion->first, true);
    finding.misspelled = embedding.range(word);
    if (diagnostic.source->text(word) == suggestion->first) finding.correction = suggestion->second;
  }
  findings_.push_back(std::move(finding));
}

void Analysis::add_findings(const Error& error, const Part& part) {
  const std::vector<Diagnostic> all = error.diagnostics();
  if (all.empty())
    return add_finding({.source = part.source, .message = error.what()}, part.embedding);
  for (const Diagnostic& each : all) {
    const dsl::Span span = each.location.file == part.source->path()
                               ? part.embedding.span(each.location)
                               : dsl::Span();
    add_finding({each.severity, part.source, span, each.message, each.code}, part.embedding);
  }
}

/// The line that brings in the other file, or else the first that brings in any.
Range Analysis::range_for_other_file(const Part& part, const dsl::Source& other) {
  std::optional<Range> first;
  for (const Occurrence& occurrence : occurrences()) {
    if (occurrence.meaning.role != Meaning::Role::Import ||
        (occurrence.part != nullptr && occurrence.part != &part))
      continue;
    if (occurrence.definition && occurrence.definition->path == site_of({&other}).path)
      return occurrence.range;
    first = first.value_or(occurrence.range);
  }
  return first.value_or(Range());
}

/// Those that show only when a rule is compiled, or its example is read.
void Analysis::find_late_mistakes(const Part& part) {
  for (const dsl::Rule& rule : part.library->rules) {
    if (rule.place.source != part.source.get() || rule.variables.empty()) continue;
    try {
      if (may_have_several_roots(rule.pattern)) plan_of(rule);
      if (rule.example != nullptr)
        read_graph(part.source, *rule.example, part.library->custom_ops.all());
    } catch (const Error& error) {
      add_findings(error, part);
    }
  }
}

void Analysis::find_mistakes(const Part& part) {
  if (part.language == Language::Graph) {
    try {
      read_graph(part.source);
    } catch (const Error& error) {
      add_findings(error, part);
    }
    return;
  }
  std::set<const dsl::Source*> told;
  for (const dsl::Diagnostic& diagnostic : part.library->diagnostics.all()) {
    const bool is_error =
        diagnostic.severity == Diagnostic::Severity::Error && diagnostic.code != "extern";
    if (diagnostic.source == part.source) {
      add_finding(diagnostic, part.embedding);
    } else if (is_error && told.insert(diagnostic.source.get()).second) {
      faulty_.push_back({std::numeric_limits<std::uint32_t>::max()});
      const Range range = range_for_other_file(part, *diagnostic.source);
      findings_.push_back(
          {to_diagnostic(range, diagnostic.severity, "import",
                         fmt::format("{}: {}", diagnostic.source->place(diagnostic.span),
                                     diagnostic.message)),
           range});
    }
  }
  find_late_mistakes(part);
  if (sound_ != nullptr) sound_->update(*part.module, faulty_);
}

const std::vector<Finding>& Analysis::findings() {
  constexpr std::size_t kMostShown = 200;
  if (std::exchange(has_findings_, true)) return findings_;
  if (document_.language == Language::Cases) {
    const Embedding whole(*source_, document_.text);
    for (const dsl::Diagnostic& mistake : case_mistakes_.all()) add_finding(mistake, whole);
    for (const Occurrence& each : occurrences()) {
      if (each.part == nullptr && !each.definition) {
        findings_.push_back({to_diagnostic(each.range, Diagnostic::Severity::Error, "import",
                                           "there is no file " + each.name),
                             each.range});
      }
    }
  }
  for (const Part& part : parts_) {
    if (!part.may_be_wrong) find_mistakes(part);
  }
  std::ranges::stable_sort(findings_, {}, &Finding::range);
  findings_.erase(std::ranges::unique(findings_, {}, &Finding::diagnostic).begin(),
                  findings_.end());
  findings_.resize(std::min(findings_.size(), kMostShown));
  return findings_;
}

}  // namespace reknit::engine::lsp
