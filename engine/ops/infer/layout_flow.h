#pragma once

#include "engine/ops/op.h"
#include "engine/support/function_ref.h"

// What a call does with the strides of its operands, whatever they are. Inference says the same for
// strides that are known.

namespace reknit::engine {

/// Whether other strides in an operand could make the call raise, or give other values.
bool needs_strides(const Op& op, Arguments arguments);

/// Visits the operands on whose strides those of a result may depend.
void for_each_layout_source(const Op& op, Arguments arguments, const Type& result,
                            FunctionRef<void(const Datum&)> visit);

/// What can be said of a layout whose strides are not known. Each implies those before it.
enum class LayoutClass : std::uint8_t {
  Any,
  Dense,      // Without gaps or overlap.
  Formatted,  // Contiguous or channels-last.
};

/// Of a call's first result.
LayoutClass layout_class(const Op& op, Arguments arguments);

/// An operand whose strides a result has, provided that its layout is of some class.
struct KeptLayout {
  Datum operand;  // None if there is no such operand.
  LayoutClass condition = LayoutClass::Any;
};

KeptLayout kept_layout(const Op& op, Arguments arguments, const Type& result);

}  // namespace reknit::engine
