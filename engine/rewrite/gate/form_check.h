#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "engine/graph/program.h"
#include "engine/rewrite/firing.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

/// Where a `@lowering` rule that tags belongs.
struct Lowering {
  std::string set;
  int phase = 0;
};
/// By the key of the tag.
using LoweringKeys = std::map<std::string, Lowering, std::less<>>;

/// The part of the gate that keeps the form on which the next tool relies: checks of inputs, tags,
/// the neighbours of a quantize or a dequantize, and dim orders.
class FormCheck {
 public:
  FormCheck(const Program& program, const Firing& firing, LoweringKeys lowering_keys)
      : program_(program),
        graph_(program.graph),
        firing_(firing),
        lowering_keys_(std::move(lowering_keys)) {}

  /// Whether the matched calls may be touched.
  Decline check_match() const;
  /// Whether the runtime can take the operands of these staged calls as they lie, where dim orders
  /// are fixed.
  Decline check_dim_orders(std::span<const NodeId> calls) const;

  /// The lowering that has tagged a call; null if none has.
  const Lowering* lowering_of(NodeId node) const {
    return lowering_keys_.empty() ? nullptr : form_of(node).lowering_of;
  }
  /// The firing is that of a lowering, and is being made.
  void note_lowering();
  /// Hears of an edit.
  void update(const Changes& changes) {
    if (!wide_.empty()) forget_changed(changes);
  }
  void forget() { wide_.clear(); }

 private:
  struct Form {
    ValueId tagged;  // The first result that has tags.
    const Lowering* lowering_of = nullptr;
    NodeId quantizer;  // The call itself, or the producer of an operand.
  };

  Form form_of(NodeId node) const;
  const Tags* tags_of(NodeId node) const;
  Form find_form(NodeId node) const;
  void forget_changed(const Changes& changes);
  Decline check_pins() const;
  Decline check_tags() const;
  Decline check_quantization() const;

  const Program& program_;
  const Graph& graph_;
  const Firing& firing_;
  LoweringKeys lowering_keys_;
  mutable FlatMap<NodeId, Form>
      wide_;  // Each may take part in a firing for every operand or result.
};

}  // namespace reknit::engine
