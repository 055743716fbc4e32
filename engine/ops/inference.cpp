#include "engine/ops/inference.h"

#include "engine/ops/semantics.h"

namespace reknit::engine {

void attach_inference(const Op& /*op*/, Semantics& /*semantics*/) {}

Inference infer(const Op& /*op*/, Arguments /*arguments*/, Types& /*types*/,
                std::vector<const Type*>& results) {
  results.clear();
  return Inference::Unknown;
}

bool has_inference(const Op& op) { return op.semantics->infer != nullptr; }

LayoutNeed layout_need(const Op& op) { return op.semantics->layout_need; }

}  // namespace reknit::engine
