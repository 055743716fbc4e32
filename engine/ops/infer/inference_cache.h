#pragma once

#include <span>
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

  /// The types of the results, or none unless they are Known. The ops and the text of the arguments
  /// must outlive the cache.
  std::span<const Type* const> results(const Op& op, Arguments arguments);

 private:
  struct Question {
    const Op* op;
    Arguments arguments;

    bool operator==(const Question& other) const;
  };
  struct QuestionHash {
    std::size_t operator()(const Question& question) const;
  };

  Types* types_;
  InferenceOptions options_;
  FlatMap<Question, std::span<const Type* const>, QuestionHash> answers_;
  Arena memory_;
  std::vector<const Type*> inferred_;
};

}  // namespace reknit::engine
