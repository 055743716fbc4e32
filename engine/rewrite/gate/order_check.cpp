#include "engine/rewrite/gate/order_check.h"

#include "engine/ops/effects.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {
namespace {

constexpr std::size_t kMostPostponed = 1024;
constexpr std::size_t kMostPassed = 16 * kMostPostponed;

}  // namespace

[[gnu::noinline]] Decline OrderCheck::check(NodeId position) {
  FlatSet<NodeId> found;
  const auto add_readers_of = [&](const Datum& value) {
    if (!graph_.precedes(graph_.producer(value.id()), position)) return;
    for (const UseId use : graph_.uses(value.id())) {
      const NodeId user = graph_.user(use);
      if (graph_.precedes(user, position) && !delta_.is_removed(user) && found.insert(user).second)
        postponed_.push_back(user);
    }
  };
  for (const Replacement& replacement : firing_.replacements) add_readers_of(replacement.old_value);
  if (postponed_.empty()) return {};
  const Decline refusal{.reason = Decline::Reason::Order, .node = postponed_.front()};
  // NOLINTNEXTLINE(modernize-loop-convert): it grows on the way.
  for (std::size_t i = 0; i < postponed_.size(); ++i) {
    if (i == kMostPostponed) firing_.limit = "on the calls that one firing moves";
    if (i == kMostPostponed || !can_move(postponed_[i], position)) return refusal;
    for (const Datum& result : graph_.results(postponed_[i])) add_readers_of(result);
  }

  const auto must_wait = [&](const Datum& value) {
    return found.contains(graph_.producer(value.id()));
  };
  const auto reads_one = [&](NodeId node) {
    return std::ranges::any_of(graph_.operands(node), must_wait, &Use::value);
  };
  if (std::ranges::any_of(delta_.added(), reads_one) ||
      std::ranges::any_of(firing_.replacements, must_wait, &Replacement::new_value))
    return refusal;
  std::ranges::sort(postponed_, [&](NodeId a, NodeId b) { return graph_.precedes(a, b); });
  return meets_unknown_call(position) ? refusal : Decline();
}

/// It must have no effect but to check, and pass no write to what it reads.
bool OrderCheck::can_move(NodeId reader, NodeId position) const {
  const Op& op = graph_.op(reader);
  if (op.is(Trait::Sealed) || (!op.is(Trait::Assertion) && !is_pure(op, graph_.arguments(reader))))
    return false;
  return std::ranges::none_of(graph_.operands(reader), [&](const Use& operand) {
    const ValueId value = operand.value().id();
    if ((aliases_.facts(value) & AliasAnalysis::kReshaped) != 0) return true;
    const NodeId writer =
        aliases_.next_write(value, reader, [](NodeId /*writer*/) { return false; });
    return writer && graph_.precedes(writer, position);
  });
}

/// Such a call may turn autocast or gradients on or off for all that follows it.
bool OrderCheck::meets_unknown_call(NodeId position) const {
  if (!graph_.may_have(Trait::Opaque)) return false;
  std::size_t passed = 0;
  for (NodeId node = postponed_.front(); node != position; node = graph_.next(node)) {
    if (++passed == kMostPassed) firing_.limit = "on the calls that one firing moves";
    const Op& op = graph_.op(node);
    if (passed == kMostPassed || (op.is(Trait::Opaque) && !op.is(Trait::HigherOrder))) return true;
  }
  return false;
}

}  // namespace reknit::engine
