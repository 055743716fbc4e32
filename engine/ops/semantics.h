#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "engine/ops/record.h"

// What is worked out once for each op, so that questions about a call compare no names.

namespace reknit::engine {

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

/// An op's record, with what follows from it and from the schema.
struct Semantics : OpRecord {
  static constexpr std::uint8_t kAbsent = 0xFF;

  std::array<std::uint8_t, static_cast<std::size_t>(Slot::Count)> slots{};
  Sharing shares = Sharing::Never;
  bool needs_training = false;     // It has no effects unless the call is active.
  std::uint8_t hidden_writes = 0;  // A bit for each parameter that is written when active.
  bool in_place = false;  // It is inferred as its functional twin is, and returns its operand.

  /// The row of the op's copying, viewing or functional twin. It is parsed only when asked for.
  std::optional<std::size_t> twin;
};

/// Fills in an op's traits and roles from its schema, its tags and its record.
Semantics annotate(Op& op, unsigned tags, std::size_t aliased_returns);

/// `add` for `add_`, `view` for `view_copy`, and otherwise the op's own base name.
std::string functional_base(const Op& op);

bool takes_out(const Op& op);

/// The argument in a slot, or None if the op has no such parameter.
inline Datum argument_in(Slot slot, const Op& op, Arguments arguments) {
  const std::size_t position = op.semantics->slots[static_cast<std::size_t>(slot)];
  return position < arguments.size() ? arguments[position] : Datum::none();
}

/// Whether a call is in training mode and drops something, as far as its op has such arguments.
Truth is_active(const Op& op, Arguments arguments);

}  // namespace reknit::engine
