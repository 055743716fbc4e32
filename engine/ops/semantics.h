#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/ops/infer/inference.h"
#include "engine/ops/op.h"

// What is worked out once for each op, so that questions about a call compare no names.

namespace reknit::engine {

namespace inferring {
class Call;
using Function = void (*)(Call&);
}  // namespace inferring

/// What the generated table says of an op beside its schema.
enum SchemaTag : std::uint8_t {
  kCore = 1U << 0U,
  kPointwise = 1U << 1U,
  kSeeded = 1U << 2U,
  kInplaceView = 1U << 3U,
  kComposite = 1U << 4U,  // Defined in terms of other ops, so it might hand back an operand.
};

/// Parameters that mean one thing in many ops, at varying positions.
enum class Slot : std::uint8_t {
  Dim,
  KeepDim,
  DType,
  Layout,
  Device,
  MemoryFormat,
  Copy,
  Alpha,
  Training,
  DropRate,
  Count,
};

/// When an op's results share storage with its operands.
enum class Sharing : std::uint8_t {
  Never,
  Always,
  Unknown,
  IfViewable,     // `reshape`
  IfViewableAs,   // `reshape_as`
  IfFlattenable,  // `flatten`
  IfContiguous,   // `contiguous`
  IfUnconverted,  // `to`
  IfInactive,     // `dropout`
  IfEmpty,        // `native_dropout`, whose first result is then its operand.

  IfOneOperand,  // `einsum`, which may then give a view.
};

/// How the layout of a new tensor follows from those of the operands, whatever they are.
enum class LayoutRule : std::uint8_t {
  Other,
  Elementwise,  // It is dense, in the order of the first operand that has one.
  Formatted,    // It is contiguous or channels-last.
  KeepsFormat,  // The same, and like the first operand if that is either.
  KeepsGaps,    // It has the very strides of the first operand.
};

enum class Check : std::uint8_t { None, Condition, Range, SizeRange, Metadata };

struct Semantics {
  static constexpr std::uint8_t kAbsent = 0xFF;

  std::array<std::uint8_t, static_cast<std::size_t>(Slot::Count)> slots{};
  Sharing sharing = Sharing::Never;
  Check check = Check::None;
  bool has_spellings = false;      // Whether `normalize` can have anything to do.
  bool takes_numbers = false;      // For its Tensor parameters.
  bool moves_data = false;         // It computes nothing, unless it converts.
  bool converts = false;           // It may change the dtype or the device.
  bool has_effects = false;        // For some arguments, at least.
  bool needs_training = false;     // It has no effects unless the call is active.
  bool rounds_once = false;        // For plain arguments, at least.
  std::uint8_t hidden_writes = 0;  // A bit for each parameter that is written when active.

  LayoutNeed layout_need = LayoutNeed::Strides;
  bool needs_packed_operand = false;  // Its kernel raises on some strides.
  LayoutRule layout_rule = LayoutRule::Other;
  inferring::Function infer = nullptr;
  bool in_place = false;  // It is inferred as its functional twin is, and returns its operand.

  /// The row of the op's copying, viewing or functional twin. It is parsed only when asked for.
  std::optional<std::size_t> twin;
};

/// Fills in an op's traits and roles from its schema, its tags and the lists of what they omit.
Semantics annotate(Op& op, unsigned tags, std::size_t aliased_returns);

/// Chooses the op's inference and layout need.
void attach_inference(const Op& op, Semantics& semantics);

/// Whether a list of names, set apart by spaces, holds `base` or `base.overload`.
bool lists(std::string_view names, std::string_view base, std::string_view overload = {});

/// `add` for `add_`, `view` for `view_copy`, and otherwise the op's own base name.
std::string functional_base(const Op& op);

/// Whether it is in the table of ATen, and not just named like an op that is.
bool is_aten(const Op& op);
bool takes_out(const Op& op);

/// The argument in a slot, or None if the op has no such parameter.
inline Datum argument_in(Slot slot, const Op& op, Arguments arguments) {
  const std::size_t position = op.semantics->slots[static_cast<std::size_t>(slot)];
  return position < arguments.size() ? arguments[position] : Datum::none();
}

/// Whether a call is in training mode and drops something, as far as its op has such arguments.
Truth is_active(const Op& op, Arguments arguments);

}  // namespace reknit::engine
