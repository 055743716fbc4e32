#pragma once

#include <stdexcept>
#include <string>

#include "engine/eval/evaluator.h"

namespace reknit::engine::eval {

/// Ends the evaluation of one node, and becomes its Failure.
class Refusal : public std::runtime_error {
 public:
  Refusal(Failure::Kind kind, const std::string& reason)
      : std::runtime_error(reason), kind_(kind) {}

  Failure::Kind kind() const { return kind_; }

 private:
  Failure::Kind kind_;
};

[[noreturn, gnu::cold]] inline void refuse(Failure::Kind kind, const char* reason) {
  throw Refusal(kind, reason);
}

/// States what PyTorch checks too.
inline void require(bool condition, const char* otherwise) {
  if (!condition) refuse(Failure::Kind::Raises, otherwise);
}

/// States what only the evaluator needs.
inline void support_only(bool condition, const char* otherwise) {
  if (!condition) refuse(Failure::Kind::Unsupported, otherwise);
}

}  // namespace reknit::engine::eval
