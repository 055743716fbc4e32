// The part of the matcher that seeks a call among the users of a value.
#include <algorithm>
#include <limits>
#include <utility>

#include <boost/container/static_vector.hpp>

#include "engine/match/matcher.h"

namespace reknit::engine {

/// The call takes each of the tensors that are bound, so the users of any one include it.
Datum Matcher::least_used(const code::Call& call) {
  const std::span<const code::Register> via = frame_.image[call.via];
  Datum best = frame_[via.front()];
  if (via.size() == 1 || observer_ != nullptr) return best;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const code::Register term : via) {
    const Datum& value = frame_[term];
    if (!value.is_tensor()) continue;
    std::size_t count = users_.count_uses(value.id());
    for (const code::Form& form :
         frame_.image[count == UserIndex::kHub ? call.forms : Ref<code::Form>()])
      count += users_.group(value.id(), form.op).uses.size();
    if (count >= least) continue;
    least = count;
    best = value;
  }
  return best;
}

bool Matcher::may_try(const code::Step& step, NodeId user) const {
  const std::span<const code::Form> forms = frame_.image[detail<code::Call>(step).forms];
  return (forms.front().op == code::kAnyOp ||
          std::ranges::count(forms, graph_.op(user).id, &code::Form::op) != 0) &&
         (step.kind != code::Step::Kind::Root || std::ranges::count(nodes_, user) == 0);
}

/// Users are tried in graph order within batches, so that a long list of values costs only as much
/// as it takes to find a match.
[[gnu::noinline]] bool Matcher::users(Steps steps, Accept accept) {
  const code::Step& step = steps.front();
  const Datum via = least_used(detail<code::Call>(step));
  const bool takes_any = takes_any_op(detail<code::Call>(step));
  boost::container::static_vector<NodeId, UserIndex::kHub> batch;
  const auto try_user = takes_any ? &Matcher::call_of_any_op : &Matcher::call;
  const auto try_batch = [&] {
    std::ranges::sort(batch, [&](NodeId a, NodeId b) { return graph_.precedes(a, b); });
    const bool matched =
        std::any_of(batch.begin(), std::ranges::unique(batch).begin(),
                    [&](NodeId user) { return (this->*try_user)(steps, user, accept); });
    batch.clear();
    return matched;
  };
  NodeId last;
  for (const Datum& value : via.is_list() ? via.items() : Arguments(&via, 1)) {
    if (!value.is_value()) continue;
    workspace_.reads().values.push_back(value.id());
    if (!takes_any && users_.count_uses(value.id()) == UserIndex::kHub) {
      if (try_batch() || users_of_hub(steps, value.id(), accept)) return true;
      continue;
    }
    for (auto [use, end] = out_edges(value.id(), view_); use != end; ++use) {
      workspace_.spend(1);
      const NodeId user = target(*use, view_);
      if (!may_try(step, user) || std::exchange(last, user) == user) continue;
      batch.push_back(user);
      if (batch.size() == UserIndex::kHub && try_batch()) return true;
    }
  }
  return try_batch() ||
         miss([&] { return Miss{Miss::Kind::Users, step.constraint, {}, 0, {}, via}; });
}

bool Matcher::users_of_hub(Steps steps, ValueId hub, Accept accept) {
  for (const code::Form& form : frame_.image[detail<code::Call>(steps.front()).forms]) {
    if (form.is_last == 0) continue;
    UserIndex::Group& group = users_.group(hub, form.op);
    const std::size_t count = group.uses.size();
    std::size_t gone = 0;
    NodeId last;
    for (std::size_t i = 0; i < count; ++i) {
      workspace_.spend(1);
      const std::size_t position = (group.start + i) % count;
      const NodeId user = target(group.uses[position], view_);
      if (!users_.is_current(group.uses[position], hub)) {
        ++gone;
      } else if (std::exchange(last, user) != user && may_try(steps.front(), user)) {
        users_.note_trial(group, position);
        if (call(steps, user, accept)) return true;
      }
    }
    users_.note_gone(hub, group, gone);
  }
  return false;
}

}  // namespace reknit::engine
