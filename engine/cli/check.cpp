// The commands `check` and `prove`.

#include <algorithm>
#include <array>
#include <atomic>

#include <fmt/format.h>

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
Options options_for(const RuleCommand& command) {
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

bool is_to_be_checked(const Stage::Rule& rule, const RuleCommand& command) {
  const Options& options = command.options;
  // A shipped file has a path too, which one of the user's may share.
  const bool targeted = std::ranges::any_of(command.targets, [&](const std::string& target) {
    if (!is_rule_file(target)) return is_named(rule, {target});
    return !rule.shipped && target == rule.location.file;
  });
  return targeted && (options.only.empty() || is_named(rule, options.only)) &&
         !is_named(rule, options.disable);
}

/// Prints the verdicts on the rules that a command names, and sums them up.
class Docket {
 public:
  Docket(const RuleCommand& command, std::string activity)
      : command_(command),
        optimizer_(load_optimizer(options_for(command))),
        rules_(chosen_rules()),
        progress_(command.quiet, std::move(activity),
                  [this] { return done_ / std::max(static_cast<double>(rules_.size()), 1.0); }) {
    // A bad file is then found before the work.
    if (!command.cases.empty()) add_cases(command.cases, {});
  }

  const Optimizer& optimizer() const { return optimizer_; }
  const std::vector<Stage::Rule>& rules() const { return rules_; }

  /// It takes a Verdict or a Proof, whose kinds are alike: good, open and wrong.
  template <class Result>
  void record(const Stage::Rule& rule, const Result& result) {
    print(to_string(rule, result), Style::Marked);
    if (!result.counterexample.empty()) counterexamples_.push_back(result.counterexample);
    ++done_;
    ++counts_.at(static_cast<std::size_t>(result.kind));
  }

  ExitStatus close(std::string_view good_word, std::string_view open_word) const {
    const auto [good, open, wrong] = counts_;
    print(fmt::format("{} {}, {} {}, {} wrong\n", good, good_word, open, open_word, wrong));
    if (!command_.cases.empty()) save_cases(command_.cases, counterexamples_);
    return wrong > 0 || (command_.strict && open > 0) ? kFaultFound : kDone;
  }

 private:
  std::vector<Stage::Rule> chosen_rules() const {
    std::vector<Stage::Rule> rules = optimizer_.rules();
    std::erase_if(rules,
                  [&](const Stage::Rule& rule) { return !is_to_be_checked(rule, command_); });
    if (rules.empty() && !(command_.options.only.empty() && command_.options.disable.empty()))
      throw Error("`--only` and `--disable` leave no rule to check");
    return rules;
  }

  const RuleCommand& command_;
  Optimizer optimizer_;
  std::vector<Stage::Rule> rules_;
  std::vector<std::string> counterexamples_;
  std::array<std::size_t, 3> counts_{};
  std::atomic<int> done_ = 0;
  Progress progress_;
};

}  // namespace

ExitStatus run(const CheckCommand& command) {
  Docket docket(command, "checking");
  for (const Stage::Rule& rule : docket.rules())
    docket.record(rule, docket.optimizer().check(rule, command.bounds));
  return docket.close("passed", "unchecked");
}

ExitStatus run(const ProveCommand& command) {
  Docket docket(command, "proving");
  docket.optimizer().prove(
      docket.rules(), command.bounds,
      [&](const Stage::Rule& rule, const Proof& proof) { docket.record(rule, proof); });
  return docket.close("proved", "unproved");
}

}  // namespace reknit::cli
