#include "engine/passes/pass.h"

namespace reknit::engine {

std::span<const PassInfo> all_passes() {
  static const std::vector<PassInfo> kPasses = {cse_pass(), fold_pass(), dce_pass(),
                                                cond_predicate_pass()};
  return kPasses;
}

}  // namespace reknit::engine
