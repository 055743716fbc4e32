#include "engine/graph/audit.h"

#include <algorithm>

#include "engine/graph/subgraphs.h"
#include "engine/ops/effects.h"
#include "engine/ops/infer/doubts.h"
#include "engine/ops/infer/inference_cache.h"
#include "engine/ops/semantics.h"
#include "engine/types/shapes.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

bool same_sizes(const Type& a, const Type& b) {
  return std::ranges::equal(a.sizes, b.sizes, [](Size x, Size y) { return proved(equal(x, y)); });
}

/// How far strides can be believed that a fake kernel gave as `recorded`, and the real one gives
/// as `actual`.
Certainty agreement(const Type& recorded, const Type& actual) {
  if (std::ranges::equal(recorded.strides, actual.strides)) return Certainty::Sure;
  if (same_steps(recorded, actual) && suggested_format(recorded) == suggested_format(actual))
    return Certainty::Sure;
  for (std::size_t dim = 0; dim < std::min(recorded.strides.size(), actual.strides.size()); ++dim) {
    if (recorded.sizes[dim] != 1 &&
        refuted(generally_equal(recorded.strides[dim], actual.strides[dim]))) {
      return Certainty::Guessed;
    }
  }
  return Certainty::Recorded;
}

class Audit {
 public:
  Audit(Program& program, Guarantee guarantee)
      : program_(program),
        graph_(program.graph),
        guarantee_(guarantee),
        may_degenerate_(std::ranges::any_of(program.types.symbols().declared(),
                                            [](const Symbol* symbol) {
                                              return !symbol->from_data &&
                                                     symbol->min.value_or(0) < 2;
                                            })),
        exact_(program.types, {.presumes_valid = true}),
        guessed_(program.types, {.presumes_valid = true, .guesses_strides = true}) {}

  void run() {
    for (const ValueId input : graph_.block(Graph::kMain).inputs) {
      Type type = graph_.type(input);
      const State* state = program_.state_of(input);
      if (!type.is_tensor() || type.rank() == 0) continue;
      if (state == nullptr && guarantee_ < Guarantee::InputStrides)
        type.stride_certainty = Certainty::Recorded;
      if (state != nullptr && state->stored != nullptr && same_sizes(type, *state->stored))
        type.stride_certainty = agreement(type, *state->stored);
      settle(input, type);
    }
    audit_block(Graph::kMain);
  }

 private:
  void audit_block(BlockId block) {
    const bool was_autocast = std::exchange(under_autocast_, is_autocast(graph_, block));
    for (const NodeId node : graph_.nodes(block)) {
      if (!graph_.is_call(node)) continue;
      if (const Arguments spelled = graph_.normalize_arguments(node); !spelled.empty())
        program_.spellings.emplace(node, spelled);
      graph_.has_blocks(node) ? audit_holder(node) : audit_call(node);
    }
    under_autocast_ = was_autocast;
  }

  void audit_call(NodeId node) {
    const Op& op = graph_.op(node);
    const Arguments arguments = graph_.arguments(node);
    const Arguments results = graph_.results(node);
    if (results.empty()) return;
    std::span<const Type* const> inferred = exact_.infer(op, arguments).types;
    const bool knows_strides = inferred.size() == results.size();
    if (!knows_strides) inferred = guessed_.infer(op, arguments).types;
    const bool is_inferred = inferred.size() == results.size();
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Type& recorded = results[i].type();
      if (!is_inferred) {
        settle(results[i].id(), unconfirmed(node, i, recorded, reads_correction(node)));
        continue;
      }
      if (knows_strides && inferred[i] == &recorded && recorded.is_sure()) continue;
      Type type = confirmed(recorded, *inferred[i]);
      // The fake kernel knows better than a guess.
      if (!knows_strides && recorded.is_tensor() && same_sizes(type, recorded))
        type.stride_certainty = unconfirmed(node, i, recorded, false).stride_certainty;
      // It makes a convolution over three dimensions contiguous where the real one may not.
      if (!knows_strides && recorded.rank() == 5 &&
          op.semantics->layout_rule == LayoutRule::Formatted)
        type.stride_certainty = Certainty::Guessed;
      if (recorded.is_tensor() && recorded.dtype != inferred[i]->dtype && !under_autocast_) {
        type.dtype_is_sure = false;
        program_.pins.emplace(node, Pin::OtherDtype);
      }
      settle(results[i].id(), type);
    }
  }

  void audit_holder(NodeId node) {
    const std::optional<SubgraphCall> call = subgraph_call(graph_, node);
    const bool is_corrected = reads_correction(node);
    std::vector<BlockId> blocks;
    for_each_leaf(graph_.arguments(node), [&](const Datum& leaf) {
      if (leaf.is(Datum::Kind::Block)) blocks.push_back(leaf.as_block());
    });
    for (const BlockId block : blocks) {
      const std::vector<ValueId>& inputs = graph_.block(block).inputs;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Type& recorded = graph_.type(inputs[i]);
        if (call && passes_through(graph_, node, *call, i) && call->operands[i].is_value()) {
          settle(inputs[i], confirmed(recorded, call->operands[i].type()));
          continue;
        }
        // A row of `map` or `scan` is recorded as contiguous, and so is what a loop carries.
        Type type = unconfirmed(node, graph_.results(node).size() + i, recorded, is_corrected);
        if (type.rank() > 0) type.stride_certainty = Certainty::Guessed;
        settle(inputs[i], type);
      }
      audit_block(block);
    }
    audit_held_results(node, blocks, call && call->control != Control::Loop, is_corrected);
  }

  void audit_held_results(NodeId node, std::span<const BlockId> blocks, bool runs_once,
                          bool is_corrected) {
    const Arguments results = graph_.results(node);
    for (const BlockId block : blocks) is_corrected |= reads_correction(graph_.block(block).last);
    for (std::size_t i = 0; i < results.size(); ++i) {
      Type type = results[i].type();
      bool is_confirmed = runs_once && (!is_corrected || blocks.size() <= 1);
      for (const BlockId block : blocks) {
        const Arguments outputs = graph_.outputs(block);
        is_confirmed = is_confirmed && outputs.size() == results.size() && outputs[i].is_value();
        if (is_confirmed) type = confirmed(type, outputs[i].type());
      }
      if (!is_confirmed) type = unconfirmed(node, i, results[i].type(), is_corrected);
      if (!is_confirmed && type.is_tensor() && std::ranges::any_of(blocks, [&](BlockId block) {
            return reads_unsure_rank(graph_.block(block).last);
          })) {
        type.shape_key = shape_key_of(graph_.op(node), graph_.arguments(node), i);
      }
      settle(results[i].id(), type);
    }
  }

  /// What holds of a value that was recorded with one type, and is known to have another.
  Type confirmed(const Type& recorded, const Type& actual) const {
    if (recorded.kind != actual.kind) return recorded;
    if (recorded.is_scalar()) {
      const bool differs =
          recorded.kind == Type::Kind::Bool
              ? holds(recorded.scalar) != holds(actual.scalar)
              : recorded.kind == Type::Kind::Int && !proved(equal(recorded.scalar, actual.scalar));
      return may_degenerate_ && differs && !depends_on_data(recorded.scalar) ? actual : recorded;
    }
    Type type = recorded;
    if (!recorded.is_tensor()) return type;
    type.dtype_is_sure = recorded.dtype_is_sure && actual.dtype_is_sure;
    type.shape_key = std::max(recorded.shape_key, actual.shape_key);
    Certainty certainty = Certainty::Recorded;
    if (same_sizes(recorded, actual)) {
      certainty = agreement(recorded, actual);
    } else if (may_degenerate_ && recorded.rank() == actual.rank() &&
               std::ranges::none_of(recorded.sizes, depends_on_data)) {
      if (dim_order(recorded) == dim_order(actual)) certainty = Certainty::Sure;
      type.sizes = actual.sizes;
      type.strides = actual.strides;
      type.offset = actual.offset;
    }
    type.stride_certainty =
        std::max({certainty, recorded.stride_certainty, actual.stride_certainty});
    return type;
  }

  /// What holds of a value of which there is only the record. `is_corrected` says whether what it
  /// is made from has other sizes than were recorded.
  Type unconfirmed(NodeId node, std::size_t position, const Type& recorded, bool is_corrected) {
    const Op& op = graph_.op(node);
    const Arguments arguments = graph_.arguments(node);
    const bool is_dynamic =
        may_degenerate_ && std::ranges::any_of(graph_.operands(node), [](const Use& operand) {
          return !operand.value().type().is_static();
        });
    const auto unsure = [&](Size size, std::size_t dim) {
      return program_.types.symbols().unsure(size,
                                             shape_key_of(op, arguments, position) + (2 * dim));
    };
    Type type = recorded;
    if (recorded.is_scalar()) {
      // Export decides conditions by what it assumed.
      const bool is_decided =
          recorded.scalar.is_static() || holds(recorded.scalar) != Truth::Unknown;
      if (!depends_on_data(recorded.scalar) && (is_corrected || (is_dynamic && is_decided)))
        type.scalar = unsure(recorded.scalar, 0);
    }
    if (!recorded.is_tensor()) return type;

    type = with_doubts(op, arguments, position, recorded);
    const bool is_plain = type.rank() == 0 || (type.rank() == 1 && !op.is(Trait::ClampsSizes) &&
                                               aliasing(op, arguments) == Aliasing::Fresh);
    if (!is_plain) type.stride_certainty = std::max(type.stride_certainty, Certainty::Recorded);
    if (!is_corrected && (!is_dynamic || !op.is(Trait::ClampsSizes) || graph_.has_blocks(node)))
      return type;

    sizes_ = copy_of(recorded.sizes);
    for (std::size_t dim = 0; dim < sizes_.size(); ++dim) {
      if (!depends_on_data(sizes_[dim]) && (is_corrected || !is_taken_over(sizes_[dim], node)))
        sizes_[dim] = maximum(unsure(sizes_[dim], dim), 0);
    }
    type.sizes = shape_of(sizes_);
    if (const std::optional<Dims> order = dense_order(recorded);
        order && !same_sizes(type, recorded)) {
      strides_ = dense_strides(type.sizes, {order->data(), order->size()});
      type.strides = shape_of(strides_);
    }
    return type;
  }

  /// Whether a size is one of an operand's. A small number may instead be the limit of a slice.
  bool is_taken_over(Size size, NodeId node) const {
    return (!size.is_static() || size.value() > 2) &&
           std::ranges::any_of(graph_.operands(node), [&](const Use& operand) {
             return std::ranges::count(operand.value().type().sizes, size) != 0;
           });
  }

  bool reads_correction(NodeId node) const {
    return !program_.corrections.empty() &&
           std::ranges::any_of(graph_.operands(node), [&](const Use& operand) {
             return program_.corrections.contains(operand.value().id());
           });
  }

  bool reads_unsure_rank(NodeId node) const {
    return std::ranges::any_of(graph_.operands(node), [](const Use& operand) {
      return !operand.value().type().rank_is_sure();
    });
  }

  void settle(ValueId value, Type type) {
    if (guarantee_ == Guarantee::AllStrides && type.rank_is_sure())
      type.stride_certainty = Certainty::Sure;
    const Type& recorded = graph_.type(value);
    const bool is_corrected = type.scalar != recorded.scalar || !type.rank_is_sure() ||
                              !std::ranges::equal(type.sizes, recorded.sizes);
    if (!is_corrected && type.stride_certainty == recorded.stride_certainty &&
        type.dtype_is_sure == recorded.dtype_is_sure) {
      return;
    }
    const Type* settled = program_.types.intern(type);
    if (is_corrected)
      program_.corrections[value] = {&as_recorded(recorded, program_.types), settled};
    program_.has_unsure_records |= is_corrected || !type.dtype_is_sure;
    graph_.retype(value, settled);
  }

  Program& program_;
  Graph& graph_;
  Guarantee guarantee_;
  bool may_degenerate_;  // Whether a dynamic size may be 0 or 1.
  bool under_autocast_ = false;
  InferenceCache exact_;
  InferenceCache guessed_;
  Sizes sizes_;
  Sizes strides_;
};

}  // namespace

void audit(Program& program, Guarantee guarantee) {
  program.dialect.fixed_dim_orders = guarantee == Guarantee::AllStrides;
  program.dialect.learn_from(program.graph);
  try {
    Audit(program, guarantee).run();
  } catch (const SizeError& error) {
    throw Error(program.path + ": " + error.what());
  }
  if (guarantee < Guarantee::InputDtypes) pin_input_checks(program);
}

}  // namespace reknit::engine
