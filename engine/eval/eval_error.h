#pragma once

#include <stdexcept>
#include <string>

#include "engine/eval/evaluator.h"

namespace reknit::engine::eval {

/// Ends the evaluation of one node, and becomes its EvalFailure.
class EvalError : public std::runtime_error {
 public:
  EvalError(EvalFailure::Kind kind, const std::string& reason)
      : std::runtime_error(reason), kind_(kind) {}

  EvalFailure::Kind kind() const { return kind_; }

 private:
  EvalFailure::Kind kind_;
};

[[noreturn, gnu::cold]] inline void refuse(EvalFailure::Kind kind, const char* reason) {
  throw EvalError(kind, reason);
}

/// States what PyTorch checks too.
inline void require(bool condition, const char* otherwise) {
  if (!condition) refuse(EvalFailure::Kind::Raises, otherwise);
}

/// States what only the evaluator needs.
inline void support_only(bool condition, const char* otherwise) {
  if (!condition) refuse(EvalFailure::Kind::Unsupported, otherwise);
}

}  // namespace reknit::engine::eval
