#include "reknit/tools.h"

#include <fmt/core.h>

#include "dsl/format/format.h"
#include "engine/tools/check/check.h"
#include "engine/tools/explain/explain.h"
#include "engine/tools/explain/trace.h"
#include "engine/tools/view/picture.h"
#include "reknit/optimizer.h"

namespace reknit {
namespace {

const dsl::Rule& loaded(const Stage::Rule& wanted, const engine::Pipeline& pipeline) {
  for (const dsl::Rule& rule : pipeline.catalog().library().rules) {
    if (rule.name == wanted.name && rule.set == wanted.set && rule.shipped == wanted.shipped)
      return rule;
  }
  throw Error(
      fmt::format("the rule `{}.{}` is not loaded; `enable` loads it", wanted.set, wanted.name));
}

}  // namespace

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
  std::vector<const dsl::Rule*> wanted;
  wanted.reserve(rules.size());
  for (const Stage::Rule& rule : rules) wanted.push_back(&loaded(rule, pipeline_->for_tools()));
  return list_matches(*program.program_, pipeline_->for_tools(), wanted);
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
  const engine::Pipeline& pipeline = pipeline_->for_tools();
  const engine::Catalog& catalog = pipeline.catalog();
  const Options& options = catalog.options();
  const engine::check::Checker checker(catalog.library(),
                                       {options.settings.begin(), options.settings.end()},
                                       engine::check::reloader(options), bounds);
  const dsl::Rule& subject = loaded(rule, pipeline);
  return checker.check(subject, catalog.runs(subject) ? &pipeline.book(subject.decorators.phase) : nullptr);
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
