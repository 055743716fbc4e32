#include "reknit/optimizer.h"

#include "engine/api/access.h"
#include "engine/io/pt2/pt2.h"
#include "engine/pipeline/pipeline.h"
#include "engine/pipeline/split_const.h"

namespace reknit {

Optimizer::Optimizer(const Options& options)
    : pipeline_(std::make_shared<engine::Pipeline>(options, engine::Catalog::Extent::Needed)) {}

Report Optimizer::run(Program& program) const {
  return pipeline_->run(engine::Access::program(program));
}

Program Optimizer::split_const(Program& program) const {
  engine::Program& whole = engine::Access::program(program);
  const auto skips_nothing = [](engine::NodeId /*node*/) { return false; };
  std::unique_ptr<engine::Program> constant =
      engine::split_off(engine::find_constant_part(*pipeline_, whole, skips_nothing), whole);
  engine::forget_call_signature(*constant);
  return engine::Access::wrap(std::move(constant));
}

std::vector<Stage> Optimizer::stages() const { return pipeline_->catalog().whole().stages(); }

std::vector<std::string> Optimizer::warnings() const {
  std::vector<std::string> rendered;
  for (const dsl::Diagnostic& warning : pipeline_->catalog().library().diagnostics.all()) {
    rendered.push_back(dsl::render(warning));
  }
  return rendered;
}

}  // namespace reknit
