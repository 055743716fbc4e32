#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/ops/op.h"

namespace reknit::engine {

enum class Inference : std::uint8_t {
  Known,    // The result types are those that eager PyTorch gives, strides and offset included.
  Unknown,  // The op has no inference, or symbolic sizes leave the answer or its validity open.
  Invalid,  // PyTorch would raise.
};

struct InferenceOptions {
  /// The call is known not to raise, as one in a recorded program is.
  bool presumes_valid = false;
  /// Where only the strides of a new tensor are open, it is Known, and they are Guessed.
  bool guesses_strides = false;
  /// Set only if the op has inference and the verdict is Unknown, to a static clause that completes
  /// "inference assumes that ...".
  std::string_view* failed_assumption = nullptr;
};

/// Replaces `results` with the types of a call's results, which are no surer than those of the
/// operands that they follow from. `arguments` fit the op; they need not be normalized. Never
/// throws SizeError.
Inference infer(const Op& op, Arguments arguments, Types& types, std::vector<const Type*>& results,
                InferenceOptions options = {});

/// Whether `infer` can ever answer for this op.
bool has_inference(const Op& op);

/// What a call's results depend on in the layout of its operands, where `infer` has no answer.
enum class LayoutNeed : std::uint8_t {
  Nothing,  // Any layout works and gives the same result strides.
  Format,   // The result strides follow only `suggested_format` of each operand.
  Strides,  // Anything may depend on the strides.
};

LayoutNeed layout_need(const Op& op);

}  // namespace reknit::engine
