#include "engine/tools/check/check.h"

#include <algorithm>
#include <array>
#include <atomic>

#include <fmt/core.h>

#include "engine/cli/commands.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"
#include "engine/pipeline/catalog.h"
#include "reknit/error.h"

namespace reknit::cli {
namespace {

using engine::check::Verdict;

bool is_rule_file(const std::filesystem::path& target) {
  std::error_code ignored;
  return target.extension() == ".rules" || target.has_parent_path() ||
         std::filesystem::is_regular_file(target, ignored);
}

/// Loads the files, and turns on whatever is to be checked.
Options options_for(const CheckCommand& command) {
  Options options = command.options;
  for (const std::string& target : command.targets) {
    if (is_rule_file(target)) {
      options.rule_files.emplace_back(target);
    } else {
      options.enable.push_back(target);
    }
  }
  return options;
}

bool is_named(const dsl::Rule& rule, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return name == rule.set || name == rule.name || name == rule.set + "." + rule.name;
  });
}

bool is_to_be_checked(const dsl::Rule& rule, const CheckCommand& command,
                      const engine::Catalog& catalog) {
  const Options& options = command.options;
  // A shipped file has a path too, which one of the user's may share.
  const bool targeted = std::ranges::any_of(command.targets, [&](const std::string& target) {
    if (!is_rule_file(target)) return is_named(rule, {target});
    return catalog.is_own(rule) && target == rule.place.source->path();
  });
  return targeted && (options.only.empty() || is_named(rule, options.only)) &&
         !is_named(rule, options.disable);
}

std::string located(const dsl::Rule& rule, std::string_view severity, std::string_view message) {
  return fmt::format("{}: {}: {}\n", rule.place.describe(), severity, message);
}

void print_verdict(const dsl::Rule& rule, const Verdict& verdict) {
  if (verdict.kind == Verdict::Kind::Faulty) {
    print(located(rule, "error", fmt::format("`{}` is wrong: {}", rule.name, verdict.text)),
          Style::Marked);
    if (!verdict.counterexample.empty()) print(fmt::format("\n{}\n", verdict.counterexample));
  } else {
    const bool passed = verdict.kind == Verdict::Kind::Passed;
    print(fmt::format("{}: {}: {}\n", rule.name, passed ? "passed" : "unchecked", verdict.text));
  }
  for (const std::string& warning : verdict.warnings)
    print(located(rule, "warning", warning), Style::Marked);
}

}  // namespace

ExitStatus run(const CheckCommand& command) {
  const Options options = options_for(command);
  const engine::Catalog catalog(options);
  for (const dsl::Diagnostic& warning : catalog.library().diagnostics.all())
    print_warning(render(warning));
  const engine::RuleBook company(catalog.chosen_rules());
  const engine::check::Checker checker(catalog.library(),
                                       {options.settings.begin(), options.settings.end()},
                                       engine::check::reloader(options), command.bounds);

  const auto total = std::ranges::count_if(catalog.library().rules, [&](const dsl::Rule& rule) {
    return is_to_be_checked(rule, command, catalog);
  });
  std::atomic<int> done = 0;
  const Progress progress(command.quiet, "checking", [&] {
    return done / static_cast<double>(std::max<std::ptrdiff_t>(total, 1));
  });
  std::array<std::size_t, 3> counts{};
  for (const dsl::Rule& rule : catalog.library().rules) {
    if (!is_to_be_checked(rule, command, catalog)) continue;
    const bool runs = std::ranges::count(catalog.chosen_rules(), &rule) != 0;
    const Verdict verdict = checker.check(rule, runs ? &company : nullptr);
    print_verdict(rule, verdict);
    ++done;
    ++counts.at(static_cast<std::size_t>(verdict.kind));
  }
  const auto [passed, unchecked, wrong] = counts;
  if (passed + unchecked + wrong == 0 && !(options.only.empty() && options.disable.empty()))
    throw Error("`--only` and `--disable` leave no rule to check");
  print(fmt::format("{} passed, {} unchecked, {} wrong\n", passed, unchecked, wrong));
  return wrong > 0 || (command.strict && unchecked > 0) ? kFaultFound : kDone;
}

}  // namespace reknit::cli
