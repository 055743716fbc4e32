#include <algorithm>
#include <array>
#include <atomic>

#include <fmt/core.h>

#include "engine/cli/commands.h"
#include "engine/cli/progress.h"
#include "engine/cli/terminal.h"

namespace reknit::cli {
namespace {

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

bool is_named(const Stage::Rule& rule, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return name == rule.set || name == rule.name || name == rule.set + "." + rule.name;
  });
}

bool is_to_be_checked(const Stage::Rule& rule, const CheckCommand& command) {
  const Options& options = command.options;
  // A shipped file has a path too, which one of the user's may share.
  const bool targeted = std::ranges::any_of(command.targets, [&](const std::string& target) {
    if (!is_rule_file(target)) return is_named(rule, {target});
    return !rule.shipped && target == rule.location.file;
  });
  return targeted && (options.only.empty() || is_named(rule, options.only)) &&
         !is_named(rule, options.disable);
}

}  // namespace

ExitStatus run(const CheckCommand& command) {
  const Options options = options_for(command);
  const Optimizer optimizer = load_optimizer(options);
  std::vector<Stage::Rule> rules = optimizer.rules();
  std::erase_if(rules, [&](const Stage::Rule& rule) { return !is_to_be_checked(rule, command); });
  std::atomic<int> done = 0;
  const Progress progress(command.quiet, "checking",
                          [&] { return done / std::max(static_cast<double>(rules.size()), 1.0); });
  if (!command.cases.empty())
    add_cases(command.cases, {});  // A bad file is then found before the work.
  std::vector<std::string> counterexamples;
  std::array<std::size_t, 3> counts{};
  for (const Stage::Rule& rule : rules) {
    const Verdict verdict = optimizer.check(rule, command.bounds);
    print(to_string(rule, verdict), Style::Marked);
    if (!verdict.counterexample.empty()) counterexamples.push_back(verdict.counterexample);
    ++done;
    ++counts.at(static_cast<std::size_t>(verdict.kind));
  }
  const auto [passed, unchecked, wrong] = counts;
  if (passed + unchecked + wrong == 0 && !(options.only.empty() && options.disable.empty()))
    throw Error("`--only` and `--disable` leave no rule to check");
  print(fmt::format("{} passed, {} unchecked, {} wrong\n", passed, unchecked, wrong));
  if (!command.cases.empty()) save_cases(command.cases, counterexamples);
  return wrong > 0 || (command.strict && unchecked > 0) ? kFaultFound : kDone;
}

}  // namespace reknit::cli
