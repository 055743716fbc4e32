#include "engine/passes/fold/plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "engine/analysis/control_flow_uses.h"
#include "engine/ops/effects.h"
#include "engine/passes/fold/budget.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

/// The dimensions by falling stride. Those that are expanded or never stepped keep their places.
Dims order_in_memory(const Type& type) {
  Dims order(type.rank());
  std::iota(order.begin(), order.end(), 0);
  const auto stride = [&](int dim) { return type.strides[static_cast<std::size_t>(dim)].value(); };
  const auto is_stepped = [&](int dim) {
    return stride(dim) != 0 && type.sizes[static_cast<std::size_t>(dim)] != 1;
  };
  Dims stepped;
  std::ranges::copy_if(order, std::back_inserter(stepped), is_stepped);
  std::ranges::stable_sort(stepped, std::greater(), stride);
  auto next = stepped.begin();
  for (int& dim : order) dim = is_stepped(dim) ? *next++ : dim;
  return order;
}

}  // namespace

FoldPlan::FoldPlan(Rewriter& rewriter, const FoldScope& scope, const FoldSettings& settings,
                   Calculator& calculator, LastBits& last_bits)
    : rewriter_(rewriter),
      program_(rewriter.program()),
      graph_(program_.graph),
      settings_(settings),
      calculator_(calculator),
      last_bits_(last_bits),
      gate_(rewriter.gate()),
      constants_(rewriter, scope, ConstantNodes::Purpose::Folding,
                 [this](NodeId node) { return veto_call(node); }) {}

NotFoldedReason FoldPlan::veto_call(NodeId node) const {
  if (settings_.skips(graph_.op(node))) return NotFoldedReason::Skipped;
  if (!calculator_.can_compute(graph_, node)) return NotFoldedReason::NoKernel;
  return last_bits_.are_decisive(node) && !calculator_.can_reproduce(graph_, node)
             ? NotFoldedReason::LastBit
             : NotFoldedReason::None;
}

NotFoldedReason FoldPlan::veto_edge(ValueId value) {
  if (settings_.leaves_last(graph_.op(graph_.producer(value)))) return NotFoldedReason::Transpose;
  const Lineage& lineage = lineages_.at(graph_.producer(value));
  if (lineage.integer_weights && !lineage.float_weights && !program_.dialect.fixed_dim_orders &&
      category(graph_.type(value).dtype) >= Category::Floating) {
    return NotFoldedReason::OwnDtype;
  }
  Stored& stored = stored_[value];
  try {
    if (!std::exchange(stored.value, value)) stored.type = dense_type(graph_.value(value));
  } catch (const SizeError&) {
    return NotFoldedReason::TooLarge;
  }
  return stored.type != nullptr ? NotFoldedReason::None : NotFoldedReason::Layout;
}

/// The layout to store a value in: its own if that is dense. Null if none suits its users.
const Type* FoldPlan::dense_type(const Datum& value) {
  Type type = value.type();
  type.offset = 0;
  type.requires_grad = false;
  type.stride_certainty = Certainty::Sure;
  const Dims order = order_in_memory(type);
  const Sizes ordered = dense_strides(type.sizes, {order.data(), order.size()});
  if (!dense_order(type) || type.numel() == 0) type.strides = {ordered.data(), ordered.size()};
  // ExecuTorch makes a `permute` contiguous, but would take such a weight for channels-last.
  const bool is_by_chance = is_channels_last(type) && !program_.dialect.fixed_dim_orders &&
                            !lineages_.at(graph_.producer(value.id())).channels_last;
  const auto suits_users = [&](const Type* layout) {
    return gate_.admits_layouts(std::array{Replacement{value, Datum::value(value.id(), layout)}},
                                Relation::EqualTensor);
  };
  if (const Type* own = program_.types.intern(type); !is_by_chance && suits_users(own)) return own;
  const Type* contiguous = program_.types.contiguous(type.dtype, type.sizes, type.device);
  return suits_users(contiguous) ? contiguous : nullptr;
}

std::vector<FoldPlan::Step> FoldPlan::settle(std::int64_t small_bytes) {
  if (constants_.candidates().empty()) return {};
  lineages_ = trace_lineages(constants_);
  while (true) {
    cut_.emplace(constants_, [this](ValueId value) { return veto_edge(value); });
    for (const NodeId node : constants_.candidates()) {
      if (graph_.use_count(node) == 0 && is_pure(graph_.op(node), graph_.arguments(node)))
        cut_->keep(node, NotFoldedReason::Unused);
    }
    Budget budget(rewriter_, constants_, *cut_, small_bytes);
    budget.enforce();
    if (compute_edge(budget)) return steps();
  }
}

/// The data of a weight that leaves the file, if `value` is a view of all of it. A model's
/// transposes then fold without a byte being read.
std::shared_ptr<const Blob> FoldPlan::data_to_take_over(ValueId value, const Budget& budget) const {
  const ValueId storage = constants_.aliases().storage_of(value);
  const ValueId input = constants_.state_behind(storage);
  if (!input || !budget.is_freed(storage) || constants_.is_observed(value) ||
      (constants_.aliases().facts(value) & AliasAnalysis::kLazy) != 0) {
    return nullptr;
  }
  const State& state = *program_.state_of(input);
  const Type& type = graph_.type(value);
  const bool is_whole = same_layout(*state.stored, graph_.type(storage)) &&
                        same_layout(type, *stored_.at(value).type) &&
                        type.dtype == state.stored->dtype &&
                        std::cmp_equal(dense_bytes(type), state.blob->size());
  return is_whole ? state.blob : nullptr;
}

/// Returns false if a call failed, which is then no longer constant.
bool FoldPlan::compute_edge(const Budget& budget) {
  std::vector<Region::Wanted> wanted;
  FlatMap<const Blob*, const Type*> taken;
  for (const ValueId value : cut_->edge()) {
    Stored& stored = stored_[value];
    if (stored.blob && stored.is_computed) continue;
    stored.stays_apart = !control_flow_uses(value, graph_, constants_.aliases()).is_plain;
    stored.blob = data_to_take_over(value, budget);
    stored.is_computed =
        !stored.blob ||
        taken.try_emplace(stored.blob.get(), stored.type).first->second != stored.type;
    if (!stored.is_computed) continue;
    stored.blob = nullptr;
    wanted.push_back({value, extents_of(stored.type->strides)});
  }
  std::vector<NodeId> writes;
  std::ranges::copy_if(constants_.candidates(), std::back_inserter(writes), [&](NodeId node) {
    return cut_->goes(node) && !is_pure(graph_.op(node), graph_.arguments(node));
  });

  Calculator::Answer answer = calculator_.compute(constants_, last_bits_, wanted, writes);
  for (const auto& [value, strides] : wanted) {
    if (const std::optional<Contents>& found = answer.values.at(value)) {
      stored_[value].blob = std::get<Tensor>(*found).blob();
    } else {
      answer.failures.push_back({graph_.producer(value), EvalFailure::Kind::Unsupported,
                                 "an operand could not be computed"});
    }
  }
  bool complete = true;
  for (EvalFailure& failure : answer.failures) {
    const NodeId node = failure.node;
    if (!constants_.contains(node)) continue;
    failures_[node] = std::move(failure);
    constants_.exclude(node, NotFoldedReason::Failed);
    complete = false;
  }
  return complete;
}

/// A write can go only together with all that reads what it wrote, so that makes one step for each
/// block. The other values go downstream first, which leaves fewer users to mind their layout.
std::vector<FoldPlan::Step> FoldPlan::steps() {
  std::unordered_set<NodeId> after_write;
  for (const NodeId node : constants_.candidates()) {
    if (!cut_->goes(node)) continue;
    bool is_after = std::ranges::any_of(graph_.operands(node), [&](const Use& operand) {
      return after_write.contains(graph_.producer(operand.value().id()));
    });
    constants_.for_each_temporary(node, [&](const auto& /*temporary*/) { is_after = true; });
    if (is_after) after_write.insert(node);
  }

  std::map<BlockId, Step> joint;
  std::vector<Step> single;
  for (const NodeId node : constants_.candidates() | std::views::reverse) {
    Step* together = after_write.contains(node) ? &joint[graph_.block_of(node)] : nullptr;
    if (together != nullptr) together->erased.push_back(node);
    for (const Datum& result : graph_.results(node) | std::views::reverse) {
      if (!cut_->is_edge(result.id())) continue;
      (together != nullptr ? *together : single.emplace_back())
          .values.push_back(stored_.at(result.id()));
    }
  }
  std::vector<Step> all;
  for (auto& [block, step] : joint) {
    std::vector<Replacement> layouts;
    layouts.reserve(step.values.size());
    for (const Stored& stored : step.values)
      layouts.push_back({graph_.value(stored.value), Datum::value(stored.value, stored.type)});
    if (gate_.admits_layouts(layouts, Relation::EqualTensor)) all.push_back(std::move(step));
  }
  std::ranges::move(single, std::back_inserter(all));
  return all;
}

}  // namespace reknit::engine
