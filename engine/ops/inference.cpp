#include "engine/ops/inference.h"

#include <initializer_list>

#include "engine/ops/infer_call.h"

namespace reknit::engine {
namespace {

const inferring::Rule* rule_among(std::initializer_list<std::span<const inferring::Rule>> families,
                                  std::string_view base, std::string_view overload) {
  for (const std::span<const inferring::Rule> family : families) {
    for (const inferring::Rule& rule : family) {
      if (lists(rule.ops, base, overload)) return &rule;
    }
  }
  return nullptr;
}

const inferring::Rule* rule_for(const Op& op, std::string_view base) {
  using namespace inferring;  // NOLINT(google-build-using-namespace)
  if (op.is(Trait::ScalarOp)) return rule_among({operator_rules()}, base, op.overload);
  if (op.space == "quantized_decomposed")
    return rule_among({quantization_rules()}, base, op.overload);
  if (op.space != "aten") return nullptr;
  return rule_among(
      {view_rules(), join_rules(), pointwise_rules(), factory_rules(), reduction_rules(),
       indexing_rules(), layer_rules(), window_rules(), scalar_rules()},
      base, op.overload);
}

}  // namespace

void attach_inference(const Op& op, Semantics& semantics) {
  if (op.is(Trait::Declared) || op.is(Trait::Reshaping) || takes_out(op)) return;
  const std::string base = functional_base(op);
  const inferring::Rule* rule = rule_for(op, base);
  if (rule == nullptr) return;
  semantics.infer = rule->function;
  semantics.in_place = op.is(Trait::Mutating) && base != op.base;
  if (!semantics.in_place) {
    semantics.layout_need = op.is(Trait::ViewCopy) ? LayoutNeed::Nothing : rule->need;
  }
}

Inference infer(const Op& op, Arguments arguments, Types& types,
                std::vector<const Type*>& results) {
  results.clear();
  if (!has_inference(op)) return Inference::Unknown;
  try {
    inferring::Call call(op, arguments, types, results);
    op.semantics->infer(call);
    return call.verdict();
  } catch (const inferring::Verdict& verdict) {
    results.clear();
    return verdict.inference;
  } catch (const SizeError&) {
    results.clear();
    return Inference::Unknown;
  }
}

bool has_inference(const Op& op) { return op.semantics->infer != nullptr; }

LayoutNeed layout_need(const Op& op) { return op.semantics->layout_need; }

}  // namespace reknit::engine
