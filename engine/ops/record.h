#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "engine/ops/infer/inference.h"
#include "engine/ops/op.h"

// What PyTorch's schemas leave out. It is stated in families/, beside the shape functions.

namespace reknit::engine {

namespace inferring {
class Call;
using ShapeFunction = void (*)(Call&);
}  // namespace inferring

using Role = Parameter::Role;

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
  IfOneOperand,   // `einsum`, which may then give a view.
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

/// How core ATen spells a composite view.
enum class CoreForm : std::uint8_t { None, View, Clone, Flip, SwapDims, MoveDims, Subtraction };

/// A trait that PyTorch's tags or the op's name suggest wrongly.
struct Lacks {
  Trait trait;
};

/// As `Op::shapes`.
struct Shapes {
  std::string_view formula;
};

/// All that is known of the ops that `names` lists, as facts in any order.
///
/// A name stands for all overloads, to which a record for `name.overload` adds. In-place and
/// copying twins share the shape function, the roles and most traits. Outside ATen a name is
/// `space::name`.
struct OpRecord {
  constexpr OpRecord() = default;
  template <class... Facts>
  constexpr explicit OpRecord(std::string_view ops, Facts... facts) : names(ops) {
    (add(facts), ...);
  }

  std::string_view names;  // Set apart by spaces.
  inferring::ShapeFunction infer = nullptr;
  std::uint64_t traits = 0;
  std::uint64_t lacks = 0;
  /// A bit for each role that its parameters have, where their names allow it. A name alone proves
  /// nothing: `tile` repeats by `dims`, and `cosine_similarity` counts `dim` after broadcasting.
  unsigned roles = 0;
  std::optional<Sharing> sharing;  // A composite op without it or a shape function may be a view.
  LayoutNeed layout_need = LayoutNeed::Strides;
  LayoutRule layout_rule = LayoutRule::Other;
  Check check = Check::None;
  CoreForm core_form = CoreForm::None;
  Control control = Control::None;
  Arithmetic arithmetic = Arithmetic::None;
  std::string_view shapes;

 private:
  constexpr void add(inferring::ShapeFunction fact) { infer = fact; }
  constexpr void add(Trait fact) { traits |= bit_of(fact); }
  constexpr void add(Lacks fact) { lacks |= bit_of(fact.trait); }
  constexpr void add(Role fact) { roles |= 1U << static_cast<unsigned>(fact); }
  constexpr void add(Sharing fact) { sharing = std::optional(fact); }
  constexpr void add(LayoutNeed fact) { layout_need = fact; }
  constexpr void add(LayoutRule fact) { layout_rule = fact; }
  constexpr void add(Check fact) { check = fact; }
  constexpr void add(CoreForm fact) { core_form = fact; }
  constexpr void add(Control fact) { control = fact; }
  constexpr void add(Arithmetic fact) { arithmetic = fact; }
  constexpr void add(Shapes fact) { shapes = fact.formula; }
};

/// What all the records that apply to an op say together.
OpRecord record_of(const Op& op);

namespace inferring {
std::span<const OpRecord> view_records();
std::span<const OpRecord> join_records();
std::span<const OpRecord> pointwise_records();
std::span<const OpRecord> factory_records();
std::span<const OpRecord> reduction_records();
std::span<const OpRecord> indexing_records();
std::span<const OpRecord> layer_records();
std::span<const OpRecord> window_records();
std::span<const OpRecord> scalar_records();
std::span<const OpRecord> own_records();
std::span<const OpRecord> other_records();
}  // namespace inferring

}  // namespace reknit::engine
