#include "engine/rewrite/builder.h"

#include <algorithm>
#include <utility>

#include "engine/graph/subgraphs.h"
#include "engine/ops/binding.h"
#include "engine/ops/effects.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/infer/layout_flow.h"
#include "engine/ops/op_table.h"
#include "engine/rewrite/gate/layout_equality.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

using Reason = Decline::Reason;

// Of the matched nodes, the anchor comes first, and long runs last.
constexpr std::size_t kMostCompared = 32;

/// Whether a call's result differs from its operand in nothing but what types show.
bool is_plain_view(const Op& op, Arguments arguments) {
  return op.is(Trait::MayShare) && has_inference(op) &&
         !op.is_any(Trait::Detaches, Trait::SeesStorage, Trait::Mutating) &&
         recorded_aliasing(op, arguments) == Aliasing::View;
}

bool computes(const Op& op, Arguments arguments) {
  return !op.is(Trait::ScalarOp) && !op.is(Trait::ReadsNoData) && refuted(copies(op, arguments)) &&
         aliasing(op, arguments) == Aliasing::Fresh;
}

}  // namespace

[[gnu::noinline]] Datum Builder::fail(Reason reason, const Op& op, const Datum& detail) {
  if (!firing_.decline) firing_.decline = {.reason = reason, .op = &op, .new_value = detail};
  return Datum::unbound();
}

Datum Builder::call(std::string_view name, std::initializer_list<Datum> leading) {
  if (!std::ranges::all_of(leading, &Datum::is_bound)) return Datum::unbound();
  const Op*& known = own_ops_[name];
  if (known == nullptr) known = &builtin_op(name);
  const Op& op = *known;
  const bool was_own = std::exchange(is_own_call_, true);
  const Datum outcome = call(op, with_defaults(op, leading, scratch_));
  is_own_call_ = was_own;
  return outcome;
}

Datum Builder::call(const Op& op, Arguments given, const Datum& like) {
  const std::span<Datum> arguments = scratch_.copy(given);
  if (op.is(Trait::HasSpellings)) resolve(op, arguments, scratch_);
  if (!is_pure(op, arguments)) return fail(Reason::NewEffect, op);
  const BlockId block = graph_.block_of(firing_.matched.front());
  if (block != Graph::kMain && !suits_subgraph(block, op, arguments)) return Datum::unbound();
  if (!infer_or_borrow(op, arguments, like)) return Datum::unbound();
  if (const Datum same = passed_through(op, arguments); same.is_bound()) return same;

  if (!dialect_.copying_views && !arguments.empty() && arguments.front().is_tensor() &&
      !arguments.front().type().strides_are_sure()) {
    // The match shows that the tensor has such a view, whatever its strides.
    const bool is_view = views_by_strides(op, arguments) && is_plain_view(op, arguments) &&
                         is_matched_view(arguments.front(), *types_.front());
    if (is_view && !op.is(Trait::StrictView)) {
      return call("aten.view.default",
                  {arguments.front(), Datum::of(types_.front()->sizes, scratch_)});
    }
    if (!is_view && may_raise(op, arguments)) return fail(Reason::UnknownStrides, op);
  }
  if (!dialect_.allows(op) && !stays_as_written(op)) {
    if (const Datum spelled = spell_in_core(op, arguments); spelled.is_bound() || firing_.decline)
      return spelled;
    if (!is_allowed(op)) return fail(Reason::NotCore, op);
  }
  const Op* twin = dialect_.copying_views ? copying_twin(op) : nullptr;
  if (twin == nullptr) return stage(op, arguments, types_);
  return infer_or_borrow(*twin, arguments, like) ? stage(*twin, arguments, types_)
                                                 : Datum::unbound();
}

[[gnu::noinline]] bool Builder::suits_subgraph(BlockId block, const Op& op, Arguments arguments) {
  if (op.is(Trait::Literal) && !can_hold_constants(block))
    return fail(Reason::ConstantInLoop, op), false;
  if (is_autocast(graph_, block) && computes(op, arguments))
    return fail(Reason::Autocast, op), false;
  return true;
}

[[gnu::noinline]] bool Builder::is_allowed(const Op& op) const {
  return firing_.policy.leaves_core || dialect_.preserves(op);
}

/// A rule that is only `@lowering` gets the core spelling of a view, unless it names the copying
/// twin.
[[gnu::noinline]] bool Builder::stays_as_written(const Op& op) const {
  if (is_own_call_ || !firing_.policy.leaves_core) return false;
  const bool is_missing_twin =
      dialect_.copying_views && op.is(Trait::MayShare) && copying_twin(op) == nullptr;
  return op.is(Trait::ViewCopy) ||
         (firing_.policy.rule->decorators.leaves_core && !is_missing_twin);
}

[[gnu::noinline]] bool Builder::can_hold_constants(BlockId block) const {
  const NodeId holder = graph_.block(block).parent;
  if (!holder) return true;
  const std::optional<SubgraphCall> call = subgraph_call(graph_, holder);
  return call && call->control != Control::Loop && can_hold_constants(graph_.block_of(holder));
}

/// For a composite view or a reflected operator, which a runtime of core programs may lack.
[[gnu::noinline]] Datum Builder::spell_in_core(const Op& op, Arguments arguments) {
  using enum CoreSpelling::Kind;
  if (op.returns_many() || types_.empty() || arguments.empty()) return Datum::unbound();
  const Type& result = *types_.front();
  const Datum& operand = arguments[0];
  const auto [kind, order] = operand.is_tensor() ? core_spelling(op, arguments) : CoreSpelling();
  if (kind == None) return Datum::unbound();
  if (kind == Permute) return permute(operand, {order.data(), order.size()});
  if (kind == Subtraction) {
    // ExecuTorch's verifier wants a tensor there.
    const Datum left =
        dialect_.copying_views && !arguments[1].is_tensor()
            ? call("aten.scalar_tensor.default",
                   {arguments[1], Datum::of(result.dtype), Datum(), Datum::of(result.device)})
            : arguments[1];
    return call("aten.sub.Tensor", {left, operand, arguments[2]});
  }
  if (kind == Clone) return call("aten.clone.default", {operand, arguments[1]});
  const Datum source =
      (dialect_.copying_views ? recorded_aliasing : aliasing)(op, arguments) == Aliasing::View
          ? operand
          : call("aten.clone.default", {operand, Datum::of(MemoryFormat::Contiguous)});
  return call("aten.view.default", {source, Datum::of(result.sizes, scratch_)});
}

[[gnu::noinline]] bool Builder::is_matched_view(const Datum& source, const Type& type) const {
  return std::ranges::any_of(
      std::span(firing_.matched).first(std::min(firing_.matched.size(), kMostCompared)),
      [&](NodeId node) {
        return graph_.results(node).size() == 1 &&
               shows_same_elements(graph_.result(node), source, type, graph_, aliases_, firing_);
      });
}

/// Whether a call takes only some strides in its first operand, and the match had no such call.
bool Builder::may_raise(const Op& op, Arguments arguments) const {
  if (op.is(Trait::StrictView)) return views_by_strides(op, arguments);
  return (op.is(Trait::SeesStorage) || (has_inference(op) && needs_strides(op, arguments))) &&
         std::ranges::none_of(firing_.matched, [&](NodeId node) {
           return &graph_.op(node) == &op && graph_.arguments(node).front() == arguments.front();
         });
}

/// The value that a call would only give back: the lone operand of a join, or what the new views up
/// to this one started from, if together they do nothing.
Datum Builder::passed_through(const Op& op, Arguments arguments) const {
  if (op.returns_many() || types_.size() != 1) return Datum::unbound();
  const Type& result = *types_.front();
  // A `type_as` that a shipped rule moves is there for dtypes other than the recorded ones.
  if (op.is(Trait::Converts) && arguments[1].is_tensor() && !firing_.policy.is_users())
    return Datum::unbound();
  if (op.is(Trait::Join)) {
    const Arguments operands = arguments.front().items();
    return operands.size() == 1 && interchangeable(operands[0].type(), result) ? operands[0]
                                                                               : Datum::unbound();
  }
  for (bool view = is_plain_view(op, arguments); view;) {
    const Datum& source = arguments.front();
    const Type& type = source.type();
    if (interchangeable(type, result) && type.offset == result.offset && same_steps(type, result) &&
        (type.strides_are_sure() || !may_overlap(type))) {
      return source;
    }
    const NodeId node = graph_.producer(source.id());
    arguments = graph_.arguments(node);
    view = firing_.is_new(node) && is_plain_view(graph_.op(node), arguments);
  }
  return Datum::unbound();
}

/// Leaves the types of the call's results in `types_`.
bool Builder::infer_or_borrow(const Op& op, Arguments arguments, const Datum& like) {
  const auto& [inference, types, assumption] = inferences_.infer(op, arguments);
  types_ = types;
  if (inference == Inference::Invalid) return fail(Reason::Invalid, op), false;
  return inference == Inference::Known || borrow(op, arguments, like, assumption);
}

Datum Builder::stage(const Op& op, std::span<Datum> arguments, std::span<const Type* const> types) {
  if (op.is(Trait::HasSpellings)) make_implicit(op, arguments, scratch_);
  for (Datum& argument : arguments) {
    if (!argument.is_value() && !materialize(argument, arguments))
      return fail(Reason::NoSize, op, argument);
  }
  const Graph::Checkpoint before = graph_.checkpoint();
  const NodeId node = graph_.stage(op, arguments, types);
  const NodeId same = find_matched(node);
  if (same) graph_.roll_back(before);
  return outcome_of(graph_, same ? same : node);
}

/// The matched node that a staged one repeats. Using it again is how a firing whose result equals
/// its match comes to change nothing.
NodeId Builder::find_matched(NodeId staged) const {
  const auto candidates =
      std::span(firing_.matched).first(std::min(firing_.matched.size(), kMostCompared));
  for (const NodeId node : candidates) {
    if (&graph_.op(node) == &graph_.op(staged) &&
        std::ranges::equal(graph_.arguments(node), graph_.arguments(staged)))
      return node;
  }
  return {};
}

Datum Builder::permute(const Datum& value, std::span<const int> order) {
  const std::span<Datum> dims = scratch_.allocate<Datum>(order.size());
  std::ranges::transform(order, dims.begin(), Datum::integer);
  return call("aten.permute.default", {value, Datum::list(dims)});
}

Datum Builder::copy_as(const Datum& value, const Type& layout) {
  const auto clone = [&](const Datum& source, MemoryFormat format) {
    return call("aten.clone.default", {source, Datum::of(format)});
  };
  using enum MemoryFormat;
  for (const MemoryFormat format : {Contiguous, ChannelsLast, ChannelsLast3d}) {
    if (proved(is_contiguous(layout, format))) return clone(value, format);
  }
  const std::optional<Dims> order = dense_order(layout);
  if (!order) return Datum::unbound();
  Dims inverse(order->size());
  for (std::size_t i = 0; i < order->size(); ++i)
    inverse[static_cast<std::size_t>((*order)[i])] = static_cast<int>(i);
  return permute(clone(permute(value, {order->data(), order->size()}), Contiguous),
                 {inverse.data(), inverse.size()});
}

}  // namespace reknit::engine
