#include "engine/ops/infer/inference_cache.h"

#include <algorithm>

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

const InferenceCache::Answer& InferenceCache::infer(const Op& op, Arguments arguments) {
  constexpr std::size_t kLongestKept = 32;  // A longer list of operands hardly comes twice.
  if (!has_inference(op)) return unkept_ = {};
  if (op.is(Trait::Join) && arguments.front().items().size() > kLongestKept)
    return unkept_ = work_out(op, arguments);
  if (const auto known = answers_.find({&op, arguments}); known != answers_.end())
    return known->second;
  return learn(op, arguments);
}

[[gnu::noinline]] const InferenceCache::Answer& InferenceCache::learn(const Op& op,
                                                                      Arguments arguments) {
  const Arguments kept = map_leaves(arguments, memory_, [&](const Datum& leaf) {
    if (leaf.is(Datum::Kind::String)) return Datum::string(memory_.copy(leaf.text()));
    return leaf.is(Datum::Kind::Opaque) ? Datum::opaque(memory_.copy(leaf.text())) : leaf;
  });
  return answers_[{&op, kept}] = work_out(op, arguments);
}

[[gnu::noinline]] InferenceCache::Answer InferenceCache::work_out(const Op& op,
                                                                  Arguments arguments) {
  Answer answer;
  InferenceOptions options = options_;
  options.failed_assumption = &answer.failed_assumption;
  answer.inference = engine::infer(op, arguments, *types_, inferred_, options);
  if (answer.inference == Inference::Known) answer.types = memory_.copy<const Type*>(inferred_);
  return answer;
}

}  // namespace reknit::engine
