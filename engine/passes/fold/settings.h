#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/constants.h"
#include "engine/eval/evaluator.h"
#include "engine/passes/pass.h"

namespace reknit::engine {

/// The options of `fold`, as a user chose them.
class FoldSettings {
 public:
  static std::vector<PassInfo::Option> declared();

  /// Throws Error for a value that makes no sense.
  FoldSettings(const PassSettings& settings, const Options& options);

  bool skips(const Op& op) const;
  /// Whether a call stays if the rest of the program reads its result, though it folds elsewhere.
  bool leaves_last(const Op& op) const;
  /// The most bytes that a result may have and be stored whatever it frees.
  std::int64_t small_bytes(const Program& program, Constants& constants) const;
  EvaluatorOptions evaluator(const Definitions& definitions) const {
    EvaluatorOptions options = evaluator_;
    options.definitions = &definitions;
    return options;
  }

 private:
  std::vector<std::string> skip_;
  mutable std::vector<std::optional<bool>> skipped_;  // By op.
  bool transposes_;
  std::optional<std::int64_t> small_bytes_;
  EvaluatorOptions evaluator_;
};

}  // namespace reknit::engine
