#include "engine/tools/lsp/background.h"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "engine/io/pt2/pt2.h"
#include "engine/io/text/text.h"
#include "engine/support/mapped_file.h"
#include "engine/tools/cases/suite.h"
#include "engine/tools/check/check.h"
#include "engine/tools/explain/explain.h"

namespace reknit::engine::lsp {

namespace {

using Severity = Diagnostic::Severity;

/// Stands in for a function that only the user's program can supply. A call has no value.
class AbsentFunction final : public Object {
 public:
  std::string describe() const override { return "a function of the host"; }
};

dsl::Host host_for(const Analysis& analysis) {
  dsl::Host host;
  for (const Part& part : analysis.parts()) {
    for (const std::unique_ptr<dsl::Module>& module : part.library->modules) {
      for (const auto& [name, entity] : module->entities) {
        if (entity.is(dsl::syntax::Declaration::Kind::Extern))
          host.functions[name] = std::make_shared<AbsentFunction>();
      }
    }
  }
  return host;
}

/// Null if the rules do not load for a reason that the analysis has told.
std::unique_ptr<Pipeline> pipeline_for(const Snapshot& snapshot, const Analysis& analysis) {
  const auto is_mistake = [](const dsl::Diagnostic& each) {
    return each.severity == Severity::Error && each.code != "extern";
  };
  if (std::ranges::any_of(analysis.parts().front().library->diagnostics.all(), is_mistake))
    return nullptr;
  const Options options{.rule_files = {snapshot.document.path},
                        .device = FoldDevice::Cpu,
                        .read_file = reader_of(snapshot.texts)};
  return std::make_unique<Pipeline>(Catalog(options, Catalog::Extent::Needed, host_for(analysis)));
}

std::vector<Stage::Rule> own_rules(const Pipeline& pipeline) {
  std::vector<Stage::Rule> rules;
  for (const dsl::Rule& rule : pipeline.catalog().library().rules) {
    if (!rule.shipped) rules.push_back(pipeline.catalog().describe(rule));
  }
  return rules;
}

Range range_of(const Analysis& analysis, const Location& location) {
  const Embedding& embedding = analysis.parts().front().embedding;
  return embedding.range(embedding.span(location));
}

void check_rules(const Snapshot& snapshot, const Analysis& analysis, const std::stop_token& stop,
                 const std::function<void(Json)>& add) {
  const dsl::Host host = host_for(analysis);
  const std::unique_ptr<Pipeline> pipeline = pipeline_for(snapshot, analysis);
  for (const Stage::Rule& rule : pipeline ? own_rules(*pipeline) : std::vector<Stage::Rule>()) {
    if (stop.stop_requested()) return;
    const Range range = range_of(analysis, rule.location);
    const Verdict verdict = check::check_rule(*pipeline, rule, {});
    // Without its functions a rule may well never fire.
    if (verdict.kind == Verdict::Kind::Wrong &&
        (host.functions.empty() || !verdict.counterexample.empty())) {
      const std::string_view gap = verdict.counterexample.empty() ? "" : "\n\n";
      add(to_diagnostic(range, Severity::Error, "wrong",
                        fmt::format("`{}` is wrong: {}{}{}", rule.name, verdict.text, gap,
                                    verdict.counterexample)));
    }
    for (const std::string& warning : verdict.warnings)
      add(to_diagnostic(range, Severity::Warning, "check", warning));
  }
}

void run_cases(const Snapshot& snapshot, const Analysis& analysis, const std::stop_token& stop,
               const std::function<void(Json)>& add) {
  if (!host_for(analysis).functions.empty()) return;
  for (cases::Case item : analysis.case_file().cases) {
    if (stop.stop_requested()) return;
    item.options.read_file = reader_of(snapshot.texts);
    const CaseResult result = cases::result_of(item, cases::judge(item));
    if (result.kind != CaseResult::Kind::Passed) {
      add(to_diagnostic(analysis.text().lines(item.first_line, item.first_line), Severity::Error,
                        "case", result.text.substr(result.text.find('\n') + 1)));
    }
  }
}

std::unique_ptr<Program> load_model(const std::string& path) {
  auto file = std::make_unique<MappedFile>(path);
  if (require_known_kind(path, file->text()) == Format::Archive)
    return read_pt2(path, std::move(file));
  std::string text(file->text());
  file->require_unchanged();
  return read_graph(std::make_shared<dsl::Source>(path, std::move(text)));
}

}  // namespace

void verify(const Snapshot& snapshot, const std::stop_token& stop,
            const std::function<void(const Json&)>& tell) {
  const Analysis analysis(snapshot.document, snapshot.texts);
  Json diagnostics = Json::array();
  const auto add = [&](Json diagnostic) {
    diagnostics.push_back(std::move(diagnostic));
    tell(diagnostics);
  };
  try {
    if (snapshot.document.language == Language::Rules) check_rules(snapshot, analysis, stop, add);
    if (snapshot.document.language == Language::Cases) run_cases(snapshot, analysis, stop, add);
  } catch (const Error& error) {
    const std::vector<Diagnostic> mistakes = error.diagnostics();
    const bool is_here =
        !mistakes.empty() && mistakes.front().location.file == snapshot.document.path;
    add(to_diagnostic(is_here ? range_of(analysis, mistakes.front().location) : Range(),
                      Severity::Error, "check", error.what()));
  }
}

Outcome try_on_model(const Snapshot& snapshot) {
  const Analysis analysis(snapshot.document, snapshot.texts);
  const std::unique_ptr<Pipeline> pipeline = pipeline_for(snapshot, analysis);
  if (!pipeline) return {};
  const std::vector<Stage::Rule> rules = own_rules(*pipeline);
  std::vector<std::string> names(rules.size());
  std::ranges::transform(rules, names.begin(),
                         [](const Stage::Rule& rule) { return rule.set + '.' + rule.name; });
  const std::vector<reknit::Explanation> answers =
      explain_rules(*load_model(snapshot.model), *pipeline, names, "");

  Outcome outcome;
  const std::string model = std::filesystem::path(snapshot.model).filename();
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const auto& [firings, misses, text] = answers[i];
    const Range range = range_of(analysis, rules[i].location);
    std::string title = firings == 1 ? "fires once on " + model
                                     : fmt::format("fires {} times on {}", firings, model);
    if (firings == 0) {
      const std::vector<std::string> lines = cases::lines_of(text);
      title = fmt::format("does not fire on {}: {}", model,
                          misses.empty() ? lines.back() : misses.front().message);
    }
    outcome.lenses.push_back({{"range", range}, {"command", {{"title", title}, {"command", ""}}}});
    if (firings != 0 || misses.empty()) continue;
    const Diagnostic& nearest = misses.front();
    outcome.diagnostics.push_back(to_diagnostic(
        nearest.location.file == snapshot.document.path ? range_of(analysis, nearest.location)
                                                        : range,
        Severity::Note, "miss",
        fmt::format("nearest miss on {}: {}", model,
                    nearest.text.substr(nearest.text.find(nearest.message)))));
  }
  return outcome;
}

}  // namespace reknit::engine::lsp
