#include "engine/eval/evaluator.h"

#include "engine/eval/scheduler.h"

namespace reknit::engine {

Evaluator::Evaluator(const EvaluatorOptions& options)
    : scheduler_(std::make_unique<eval::Scheduler>(options, eval::open_gpu)) {}

Evaluator::~Evaluator() = default;

Evaluation Evaluator::evaluate(const Graph& graph, const Region& region) {
  return scheduler_->evaluate(graph, region);
}

}  // namespace reknit::engine
