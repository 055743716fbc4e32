#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/eval/dispatch.h"
#include "engine/eval/evaluator.h"

namespace reknit::engine::eval {

/// Runs regions on a back end: binds operands, follows failures to what depends on them, and frees
/// each value after its last use. Its tables outlive a run only to spare the next one allocating.
class Interpreter {
 public:
  Interpreter(Backend& backend, const EvaluatorOptions& options)
      : machine_{backend, options.memory_limit}, definitions_(*options.definitions) {}

  Evaluation run(const Graph& graph, const Region& region);

 private:
  struct Slot {
    ValueId value;
    std::optional<Held> held;         // Absent if it is missing.
    const Type* type = nullptr;       // The actual one of a tensor that is held.
    std::shared_ptr<Buffer> storage;  // What a missing view would have shared.
    std::uint32_t uses_left = 0;      // By nodes and by deliveries.
    std::uint32_t settled = 0;  // How many nodes run until the last that makes or reads it has.
    bool has_source = false;    // Whether it is given or computed here.
  };

  struct Delivery {
    std::uint32_t time;  // How many nodes run before it.
    std::uint32_t wanted;
  };

  Slot& slot(ValueId value);
  void reset();
  void plan(const Region& region);
  void import(const Region& region);

  void step(NodeId node, bool precedes_write, Evaluation& evaluation);
  void execute(NodeId node, bool precedes_write);
  void abandon(NodeId node, bool precedes_write);
  static bool is_present(const Slot& operand);
  bool stands_in_by_type(NodeId node, const Slot& operand) const;
  Datum bind(const Datum& argument);
  static void release(Slot& used);

  void deliver(const Region::Wanted& wanted, std::optional<Contents>& to, Evaluation& evaluation);
  Tensor export_array(Array array, Extents strides);

  Machine machine_;
  const Definitions& definitions_;
  Types types_;
  const Graph* graph_ = nullptr;
  std::vector<Slot> slots_;
  IdVector<ValueId, Id<Slot>> slot_ids_;
  std::vector<Delivery> deliveries_;
  std::uint32_t writes_end_ = 0;  // How many nodes run until the last one that writes has.
  bool sees_storage_ = false;     // Whether a node does.

  // For the current node.
  Arena scratch_;
  std::vector<Array> tensors_;
  bool is_as_recorded_ = false;
  Outcome outcome_;
};

}  // namespace reknit::engine::eval
