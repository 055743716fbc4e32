#pragma once

#include "engine/graph/program.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

inline bool is_float(const Datum& value) {
  return value.is_tensor() ? category(value.type().dtype) >= Category::Floating
                           : value.is_value() && value.type().kind == Type::Kind::Float;
}

/// Whether a monotone step of constants gives the same if its inexact operands are off, either way,
/// by half the digits of the largest float that they are made from.
bool has_margin(const Program& program, NodeId step, FunctionRef<bool(const Datum&)> is_inexact);

}  // namespace reknit::engine
