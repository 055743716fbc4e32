#include "engine/ops/infer/inference_cache.h"

#include <algorithm>
#include <functional>

namespace reknit::engine {
namespace {

std::uint64_t hash_by_types(std::uint64_t hash, Arguments data) {
  for (const Datum& datum : data) {
    if (datum.is_value()) {
      hash = mix(hash, reinterpret_cast<std::uintptr_t>(&datum.type()));
    } else if (datum.is(Datum::Kind::Int)) {
      hash = mix(hash, static_cast<std::uint64_t>(datum.as_int()));
    } else {
      hash = datum.is_list() ? hash_by_types(hash + 1, datum.items()) : mix(hash, datum.hash());
    }
  }
  return hash;
}

bool equal_by_types(Arguments a, Arguments b) {
  return std::ranges::equal(a, b, [](const Datum& x, const Datum& y) {
    if (x.kind() != y.kind()) return false;
    if (x.is_value()) return &x.type() == &y.type();
    return x.is_list() ? equal_by_types(x.items(), y.items()) : x == y;
  });
}

}  // namespace

bool InferenceCache::Question::operator==(const Question& other) const {
  return op == other.op && equal_by_types(arguments, other.arguments);
}

std::size_t InferenceCache::QuestionHash::operator()(const Question& question) const {
  return hash_by_types(mix(0, question.op->id), question.arguments);
}

std::span<const Type* const> InferenceCache::results(const Op& op, Arguments arguments) {
  if (!has_inference(op)) return {};
  if (const auto known = answers_.find({&op, arguments}); known != answers_.end())
    return known->second;
  if (infer(op, arguments, *types_, inferred_, options_) != Inference::Known) inferred_.clear();
  const Question question = {&op, map_leaves(arguments, memory_, std::identity())};
  return answers_[question] = memory_.copy(std::span<const Type* const>(inferred_));
}

}  // namespace reknit::engine
