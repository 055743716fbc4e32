#pragma once

#include <cstddef>
#include <vector>

#include "engine/graph/program.h"
#include "python/native/torch.h"

namespace reknit::python {

/// An engine program that mirrors an FX graph, and remembers which FX node each call came from.
///
/// Python knows a value by its index, and the results of a call as one index or a tuple of them.
struct Mirror {
  /// A call as it was read. It shares its id with the call's origin.
  struct Reading {
    nb::object source;
    engine::NodeId node;
    std::size_t first_operand = 0;  // In `read_operands`.
    bool many = false;              // Whether its results are a sequence.
  };

  explicit Mirror(nb::callable spell_size) : torch(program.types, std::move(spell_size)) {}

  /// Of the call that `node` is, or replaces; null if there is none.
  const Reading* reading_of(engine::NodeId node) const {
    const engine::OriginId origin = program.graph.origin(node);
    return readings.contains(origin) ? &readings[origin] : nullptr;
  }

  void note_type(const engine::Datum& value) {
    read_types.grow_to(program.graph.value_capacity());
    read_types[value.id()] = &value.type();
  }

  /// Whether the value was read, and with the type that is to be recorded now.
  bool keeps_type(engine::ValueId value) const {
    return read_types.contains(value) && read_types[value] == &program.recorded_type(value);
  }

  engine::Program program;
  Torch torch;
  nb::dict values;  // By FX node.

  engine::IdVector<engine::OriginId, Reading> readings;
  std::vector<engine::ValueId> read_operands;
  engine::IdVector<engine::ValueId, const engine::Type*> read_types;
};

/// The results of a call as Python knows them.
inline nb::object result_indices(engine::Arguments results, bool many) {
  if (!many && !results.empty()) return nb::int_(results.front().id().index());
  nb::list indices;
  for (const engine::Datum& result : results) indices.append(result.id().index());
  return nb::tuple(indices);
}

}  // namespace reknit::python
