#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/ops/infer/inference.h"
#include "engine/support/arena.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

/// Remembers what `infer` said. That depends on the types of a call's operands and not on which
/// values they are, so the like layers of a model ask the same few questions.
class InferenceCache {
 public:
  InferenceCache(Types& types, InferenceOptions options) : types_(&types), options_(options) {}

  struct Answer {
    Inference inference = Inference::Unknown;
    std::span<const Type* const> types;  // None unless they are Known.
    std::string_view failed_assumption;  // As in InferenceOptions, or empty.
  };

  /// The types last as long as the cache, and the answer until the next question.
  const Answer& infer(const Op& op, Arguments arguments);

 private:
  struct Question {
    const Op* op;
    Arguments arguments;

    bool operator==(const Question& other) const;
  };
  struct QuestionHash {
    std::size_t operator()(const Question& question) const;
  };

  const Answer& learn(const Op& op, Arguments arguments);
  Answer work_out(const Op& op, Arguments arguments);

  Types* types_;
  InferenceOptions options_;
  FlatMap<Question, Answer, QuestionHash> answers_;
  Answer unkept_;
  Arena memory_;
  std::vector<const Type*> inferred_;
};

}  // namespace reknit::engine
