#include "engine/ops/infer/inference.h"

#include <initializer_list>

#include "engine/ops/effects.h"
#include "engine/ops/infer/call.h"
#include "engine/ops/infer/doubts.h"

namespace reknit::engine {
namespace {

const inferring::ShapeFunction* function_among(
    std::initializer_list<std::span<const inferring::ShapeFunction>> families,
    std::string_view base, std::string_view overload) {
  for (const std::span<const inferring::ShapeFunction> family : families) {
    for (const inferring::ShapeFunction& entry : family) {
      if (lists(entry.ops, base, overload)) return &entry;
    }
  }
  return nullptr;
}

const inferring::ShapeFunction* function_for(const Op& op, std::string_view base) {
  using namespace inferring;  // NOLINT(google-build-using-namespace)
  if (op.is(Trait::ScalarOp)) return function_among({operator_functions()}, base, op.overload);
  if (op.space == "quantized_decomposed")
    return function_among({quantization_functions()}, base, op.overload);
  if (op.space != "aten") return nullptr;
  return function_among({view_functions(), join_functions(), pointwise_functions(),
                         factory_functions(), reduction_functions(), indexing_functions(),
                         layer_functions(), window_functions(), scalar_functions()},
                        base, op.overload);
}

Inference attempt(const Op& op, Arguments arguments, Types& types,
                  std::vector<const Type*>& results, bool guesses) {
  try {
    inferring::Call call(op, arguments, types, results, guesses);
    op.semantics->infer(call);
    return call.verdict();
  } catch (const inferring::Verdict& verdict) {
    results.clear();
    return verdict.inference;
  }
}

}  // namespace

void attach_inference(const Op& op, Semantics& semantics) {
  if (op.is(Trait::Declared) || op.is(Trait::Reshaping) || takes_out(op)) return;
  const std::string base = functional_base(op);
  const inferring::ShapeFunction* entry = function_for(op, base);
  if (entry == nullptr) return;
  semantics.infer = entry->function;
  semantics.in_place = op.is(Trait::Mutating) && base != op.base;
  if (!semantics.in_place) {
    semantics.layout_need = op.is(Trait::ViewCopy) ? LayoutNeed::Nothing : entry->need;
  }
}

Inference infer(const Op& op, Arguments arguments, Types& types, std::vector<const Type*>& results,
                InferenceOptions options) {
  results.clear();
  if (!has_inference(op)) return Inference::Unknown;
  inferring::presumes_valid = options.presumes_valid;
  try {
    Inference verdict = attempt(op, arguments, types, results, false);
    const bool guesses = verdict == Inference::Unknown && options.guesses_strides &&
                         recorded_aliasing(op, arguments) == Aliasing::Fresh;
    if (guesses) {
      Arena arena;
      const Arguments plain = map_leaves(arguments, arena, [&](const Datum& leaf) {
        if (!leaf.is_tensor() || leaf.type().layout != Layout::Strided) return leaf;
        const Type& type = leaf.type();
        return Datum::value(leaf.id(), types.contiguous(type.dtype, type.sizes, type.device));
      });
      verdict = attempt(op, plain, types, results, true);
    }
    if (verdict == Inference::Known) pass_on_doubts(op, arguments, guesses, types, results);
    return verdict;
  } catch (const SizeError&) {
    results.clear();
    return Inference::Unknown;
  }
}

bool has_inference(const Op& op) { return op.semantics->infer != nullptr; }

LayoutNeed layout_need(const Op& op) { return op.semantics->layout_need; }

}  // namespace reknit::engine
