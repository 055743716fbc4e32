#include "engine/ops/infer/layout_flow.h"

#include <algorithm>

#include "engine/ops/effects.h"
#include "engine/ops/semantics.h"
#include "engine/types/shapes.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

std::size_t stepped_dims(const Type& type) {
  return type.rank() - static_cast<std::size_t>(std::ranges::count(type.sizes, Size(1)));
}

/// Whether the tensor can be contiguous and channels-last at once. Strides that are never stepped
/// along then decide which format later ops choose.
bool has_open_format(const Type& type) {
  const auto is_one = [](Size size) { return size == 1; };
  return type.rank() > 2 &&
         (is_one(type.sizes[1]) || std::ranges::all_of(type.sizes.subspan(2), is_one));
}

bool has_formats(const Type& type) { return type.rank() == 4 || type.rank() == 5; }

bool names_format(const Op& op, Arguments arguments) {
  const Datum format = argument_in(Slot::MemoryFormat, op, arguments);
  return format.is(Datum::Kind::MemoryFormat) && format != Datum::of(MemoryFormat::Preserve);
}

bool sets_own_layout(const Op& op, Arguments arguments, const Type& result) {
  const Semantics& semantics = *op.semantics;
  if (!has_inference(op) || semantics.in_place) return false;
  if (semantics.shares == Sharing::IfContiguous) return !has_open_format(result);
  if (aliasing(op, arguments) != Aliasing::Fresh || views_by_strides(op, arguments)) return false;
  if (op.is(Trait::Join)) {
    const Arguments operands = arguments.front().items();
    return !has_formats(result) && (operands.empty() || !operands.front().is_tensor() ||
                                    !has_formats(operands.front().type()));
  }
  return semantics.layout_need == LayoutNeed::Nothing || names_format(op, arguments) ||
         (result.rank() < 2 && semantics.layout_rule != LayoutRule::KeepsGaps);
}

/// Whether a convolution is channels-last whatever the strides of its input.
bool follows_weight(const Op& op, Arguments arguments) {
  if (op.semantics->layout_rule != LayoutRule::Formatted || op.is(Trait::Transposed) ||
      !arguments[1].is_tensor()) {
    return false;
  }
  const Type& weight = arguments[1].type();
  const bool is_plain = weight.dtype == DType::Float32 && !arguments[4].is(Datum::Kind::String) &&
                        arguments[6] != Datum::boolean(true);  // `convolution` may be transposed.
  return is_plain && weight.strides_are_sure() &&
         suggested_format(weight) == MemoryFormat::ChannelsLast;
}

/// An operand orders the dimensions along which it steps. `visit` returns whether the operand is
/// sure to leave none for the next one to order.
template <class Visit>
void for_each_ordering_operand(Arguments arguments, const Type& result, const Visit& visit) {
  for (const Datum& operand : arguments) {
    if (!operand.is_tensor()) continue;
    const bool is_whole = std::ranges::equal(operand.type().sizes, result.sizes);
    if (!is_whole && stepped_dims(operand.type()) < 2 && !has_open_format(result)) continue;
    if (visit(operand) && is_whole && !has_open_format(result)) return;
  }
}

}  // namespace

bool needs_strides(const Op& op, Arguments arguments) {
  if (op.is(Trait::StrictView)) return views_by_strides(op, arguments);
  if (op.semantics->check == Check::Metadata) return !arguments[2].is_none();
  // Random numbers are drawn in the order of memory.
  if (op.is(Trait::Random) && !is_pure(op, arguments)) return true;
  return has_inference(op) ? op.is(Trait::NeedsPacked) : layout_need(op) != LayoutNeed::Nothing;
}

void for_each_layout_source(const Op& op, Arguments arguments, const Type& result,
                            FunctionRef<void(const Datum&)> visit) {
  if (!result.is_tensor() || sets_own_layout(op, arguments, result)) return;
  const auto visit_tensor = [&](const Datum& operand) {
    if (operand.is_tensor()) visit(operand);
  };
  if (aliasing(op, arguments) == Aliasing::View || views_by_strides(op, arguments)) {
    visit_tensor(arguments.front());
  } else if (follows_weight(op, arguments)) {
    visit(arguments[1]);
  } else if (has_inference(op) && op.semantics->layout_rule == LayoutRule::Elementwise) {
    for_each_ordering_operand(arguments, result, [&](const Datum& operand) {
      visit(operand);
      return operand.type().strides_are_sure() && !may_overlap(operand.type());
    });
  } else {
    for_each_leaf(arguments, visit_tensor);
  }
}

LayoutClass layout_class(const Op& op, Arguments arguments) {
  const Semantics& semantics = *op.semantics;
  if (!has_inference(op)) return LayoutClass::Any;
  if (semantics.shares == Sharing::IfContiguous) return LayoutClass::Formatted;
  if (aliasing(op, arguments) != Aliasing::Fresh) return LayoutClass::Any;
  switch (semantics.layout_rule) {
    case LayoutRule::Formatted:
    case LayoutRule::KeepsFormat: return LayoutClass::Formatted;
    case LayoutRule::KeepsGaps: return LayoutClass::Any;
    default:
      return semantics.layout_need == LayoutNeed::Strides ? LayoutClass::Dense
                                                          : LayoutClass::Formatted;
  }
}

KeptLayout kept_layout(const Op& op, Arguments arguments, const Type& result) {
  if (!has_inference(op) || !result.is_tensor() || sets_own_layout(op, arguments, result))
    return {};
  KeptLayout kept;
  const LayoutRule rule = op.semantics->layout_rule;
  if (const Aliasing sharing = aliasing(op, arguments); sharing == Aliasing::View) {
    if (!may_overlap(result) && !op.is(Trait::SeesStorage)) kept = {arguments.front()};
  } else if (sharing == Aliasing::Maybe || has_open_format(result)) {
    return {};
  } else if (rule == LayoutRule::KeepsFormat) {
    kept = {arguments.front(), LayoutClass::Formatted};
  } else if (rule == LayoutRule::Elementwise) {
    for_each_ordering_operand(arguments, result, [&](const Datum& operand) {
      if (kept.operand.is_none()) kept = {operand, LayoutClass::Dense};
      return true;
    });
  }
  const bool agrees = kept.operand.is_tensor() &&
                      std::ranges::equal(kept.operand.type().sizes, result.sizes) &&
                      same_steps(kept.operand.type(), result);
  return agrees ? kept : KeptLayout();
}

}  // namespace reknit::engine
