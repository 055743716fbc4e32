#include "reknit/optimizer.h"

#include "engine/io/pt2/pt2.h"
#include "engine/pipeline/pipeline.h"
#include "engine/pipeline/split_const.h"

namespace reknit {

Optimizer::Optimizer(const Options& options)
    : pipeline_(std::make_shared<engine::Pipeline>(options, engine::Catalog::Extent::Precompiled)) {
}

Report Optimizer::run(Program& program) const { return pipeline_->run(*program.program_); }

Program Optimizer::split_const(Program& program) const {
  engine::Program& whole = *program.program_;
  const auto skips_nothing = [](engine::NodeId /*node*/) { return false; };
  std::unique_ptr<engine::Program> constant =
      engine::split_off(engine::find_constant_part(*pipeline_, whole, skips_nothing), whole);
  engine::forget_call_signature(*constant);
  return Program(std::move(constant));
}

std::vector<Stage> Optimizer::stages() const { return pipeline_->catalog().whole().stages(); }

std::vector<std::string> Optimizer::warnings() const {
  std::vector<std::string> rendered;
  for (const Diagnostic& warning : diagnostics()) rendered.push_back(warning.text);
  return rendered;
}

std::vector<Diagnostic> Optimizer::diagnostics() const {
  std::vector<Diagnostic> all;
  for (const dsl::Diagnostic& warning : pipeline_->catalog().library().diagnostics.all())
    all.push_back(publish(warning));
  return all;
}

std::vector<Stage::Rule> Optimizer::rules() const {
  const engine::Catalog& catalog = pipeline_->catalog();
  std::vector<Stage::Rule> all;
  for (const dsl::Rule& rule : catalog.library().rules) all.push_back(catalog.describe(rule));
  return all;
}

std::vector<std::filesystem::path> Optimizer::files() const {
  std::vector<std::filesystem::path> paths;
  for (const auto& module : pipeline_->catalog().library().modules) {
    if (!module->is_shipped) paths.emplace_back(module->file.source->path());
  }
  return paths;
}

}  // namespace reknit
