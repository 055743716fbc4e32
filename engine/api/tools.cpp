#include "reknit/tools.h"

#include <fmt/format.h>

#include "dsl/format/format.h"
#include "engine/support/utf8.h"
#include "engine/tools/cases/cutting.h"
#include "engine/tools/cases/suite.h"
#include "engine/tools/check/check.h"
#include "engine/tools/explain/explain.h"
#include "engine/tools/explain/trace.h"
#include "engine/tools/prove/prove.h"
#include "engine/tools/view/picture.h"
#include "reknit/optimizer.h"

namespace reknit {

Report Optimizer::run(Program& program, const Listener& listener) const {
  if (!listener) return run(program);
  engine::Tracer tracer(*program.program_, *pipeline_);
  return tracer.run([&](const engine::Edit& edit) {
    const auto calls_among = [&](const std::vector<engine::NodeId>& nodes) {
      std::vector<Node> calls;
      for (const engine::NodeId node : nodes) {
        if (program.program_->graph.is_call(node))
          calls.emplace_back(*program.program_, node.index());
      }
      return calls;
    };
    listener({std::string(edit.name), edit.count, calls_among(edit.removed),
              calls_among(edit.added), tracer.diff(edit)});
  });
}

std::vector<Match> Optimizer::match(Program& program, const std::vector<Stage::Rule>& rules) const {
  const engine::Pipeline& pipeline = pipeline_->for_tools();
  return list_matches(*program.program_, pipeline, pipeline.catalog().find(rules));
}

std::vector<std::string> Optimizer::cut_cases(Program& program,
                                              const std::vector<Stage::Rule>& rules) const {
  const engine::Pipeline& pipeline = pipeline_->for_tools();
  return engine::cases::cut_cases(*program.program_, pipeline, pipeline.catalog().find(rules));
}

Explanation Optimizer::explain_rule(Program& program, const std::string& rule,
                                    const std::string& node) const {
  return explain_rules(program, {rule}, node).front();
}

std::vector<Explanation> Optimizer::explain_rules(Program& program,
                                                  const std::vector<std::string>& rules,
                                                  const std::string& node) const {
  return engine::explain_rules(*program.program_, pipeline_->for_tools(), rules, node);
}

Explanation Optimizer::explain_node(Program& program, const std::string& node) const {
  return engine::explain_node(*program.program_, pipeline_->for_tools(), node);
}

std::string Optimizer::draw_run(Program& program) const {
  return draw_comparison(*program.program_, *pipeline_);
}

Verdict Optimizer::check(const Stage::Rule& rule, const Bounds& bounds) const {
  return engine::check::check_rule(pipeline_->for_tools(), rule, bounds);
}

std::vector<Proof> Optimizer::prove(const std::vector<Stage::Rule>& rules,
                                    const ProofBounds& bounds,
                                    const ProofListener& listener) const {
  return engine::prove::prove_rules(pipeline_->for_tools(), rules, bounds, listener);
}

TestReport run_cases(const std::vector<std::filesystem::path>& paths, const TestOptions& options,
                     const CaseListener& listener) {
  return engine::cases::run_suite(paths, options, {}, listener);
}

std::string to_string(const Stage::Rule& rule, const Verdict& verdict) {
  const auto located = [&at = rule.location](std::string_view severity, std::string_view message) {
    return fmt::format("{}:{}:{}: {}: {}\n", engine::printable(at.file), at.line, at.column,
                       severity, message);
  };
  const std::string_view word = verdict.kind == Verdict::Kind::Passed ? "passed" : "unchecked";
  std::string text =
      verdict.kind == Verdict::Kind::Wrong
          ? located("error", fmt::format("`{}` is wrong: {}", rule.name, verdict.text))
          : fmt::format("{}: {}: {}\n", rule.name, word, verdict.text);
  if (!verdict.counterexample.empty()) text += fmt::format("\n{}\n", verdict.counterexample);
  for (const std::string& warning : verdict.warnings) text += located("warning", warning);
  return text;
}

std::string to_string(const Stage::Rule& rule, const Proof& proof) {
  if (proof.kind == Proof::Kind::Wrong)
    return to_string(rule, Verdict{Verdict::Kind::Wrong, proof.text, proof.counterexample});
  return fmt::format("{}: {} {}\n", rule.name,
                     proof.kind == Proof::Kind::Proved ? "proved" : "unproved:", proof.text);
}

std::string to_string(const std::vector<Match>& matches) {
  if (matches.empty()) {
    return "No match in the program as it is. Other rules may prepare one: `reknit explain` runs "
           "them too.\n";
  }
  std::string text;
  for (const Match& match : matches) {
    text += fmt::format("{} at {}\n", match.rule, match.statement);
    for (const auto& [name, value] : match.bindings)
      text += fmt::format("    {} = {}\n", name, value);
  }
  return fmt::format("{}{} match{}\n", text, matches.size(), matches.size() == 1 ? "" : "es");
}

std::string format_text(std::string text, std::string name) {
  return dsl::format(std::make_shared<dsl::Source>(std::move(name), std::move(text)));
}

}  // namespace reknit
