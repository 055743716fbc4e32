#include "reknit/optimizer.h"

#include "engine/api/access.h"
#include "engine/passes/pipeline.h"

namespace reknit {

Optimizer::Optimizer(const Options& options)
    : pipeline_(std::make_shared<engine::Pipeline>(options, engine::Catalog::Extent::Needed)) {}

Report Optimizer::run(Program& program) const {
  return pipeline_->run(engine::Access::program(program));
}

std::vector<Stage> Optimizer::stages() const { return pipeline_->catalog().whole().stages(); }

std::vector<std::string> Optimizer::warnings() const {
  std::vector<std::string> rendered;
  for (const dsl::Diagnostic& warning : pipeline_->catalog().library().warnings) {
    rendered.push_back(dsl::render(warning));
  }
  return rendered;
}

}  // namespace reknit
