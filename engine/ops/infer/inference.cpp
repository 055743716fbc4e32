#include "engine/ops/infer/inference.h"

#include "engine/ops/effects.h"
#include "engine/ops/infer/call.h"
#include "engine/ops/infer/doubts.h"

namespace reknit::engine {
namespace {

inferring::Verdict attempt(const Op& op, Arguments arguments, Types& types,
                           std::vector<const Type*>& results, bool guesses) {
  try {
    inferring::Call call(op, arguments, types, results, guesses);
    op.semantics->infer(call);
    return {call.verdict()};
  } catch (const inferring::Verdict& verdict) {
    results.clear();
    return verdict;
  }
}

Inference conclude(inferring::Verdict verdict, InferenceOptions options) {
  if (verdict.inference == Inference::Unknown && options.failed_assumption != nullptr)
    *options.failed_assumption = verdict.failed_assumption;
  return verdict.inference;
}

}  // namespace

Inference infer(const Op& op, Arguments arguments, Types& types, std::vector<const Type*>& results,
                InferenceOptions options) {
  results.clear();
  if (!has_inference(op)) return Inference::Unknown;
  inferring::presumes_valid = options.presumes_valid;
  try {
    inferring::Verdict verdict = attempt(op, arguments, types, results, false);
    const bool guesses = verdict.inference == Inference::Unknown && options.guesses_strides &&
                         recorded_aliasing(op, arguments) == Aliasing::Fresh;
    // A convolution has a better guess than that its operands are contiguous.
    if (guesses && op.semantics->layout_rule == LayoutRule::Formatted)
      verdict = attempt(op, arguments, types, results, true);
    if (guesses && verdict.inference != Inference::Known) {
      Arena arena;
      const Arguments plain = map_leaves(arguments, arena, [&](const Datum& leaf) {
        if (!leaf.is_tensor() || leaf.type().layout != Layout::Strided) return leaf;
        const Type& type = leaf.type();
        return Datum::value(leaf.id(), types.contiguous(type.dtype, type.sizes, type.device));
      });
      verdict = attempt(op, plain, types, results, true);
    }
    if (verdict.inference != Inference::Known) return conclude(verdict, options);
    pass_on_doubts(op, arguments, guesses, types, results);
    return Inference::Known;
  } catch (const SizeError&) {
    results.clear();
    return conclude(
        {Inference::Unknown, "no size overflows, is divided by zero or grows too complex"},
        options);
  }
}

bool has_inference(const Op& op) { return op.semantics->infer != nullptr; }

LayoutNeed layout_need(const Op& op) { return op.semantics->layout_need; }

}  // namespace reknit::engine
