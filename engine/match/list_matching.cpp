// The part of the matcher that matches lists: items, gaps, runs and comprehensions.

#include <algorithm>

#include <boost/container/small_vector.hpp>

#include "engine/interpret/arithmetic.h"
#include "engine/match/matcher.h"

namespace reknit::engine {
namespace {

using Over = dsl::Run::Over;
using SegmentKind = dsl::Segment::Kind;

Datum after(const Datum& list, std::size_t count) { return list.slice(count, list.items().size()); }

Datum successor(const Datum& number) {
  return calculate(dsl::Builtin::Add, number, Datum::integer(1));
}

}  // namespace

[[gnu::noinline]] bool Matcher::list(Steps steps, Accept accept) {
  const code::Step& step = steps.front();
  const Datum whole = frame_[step.subject];
  const auto rest = [&] { return run(steps.subspan(1), accept); };
  return (whole.is_list() &&
          segments(frame_.image[detail<code::List>(step).segments], whole, rest)) ||
         miss([&] { return Miss{Miss::Kind::List, step.constraint, {}, 0, {}, whole}; });
}

/// Matches the segments that are `left` against `rest`, the end of the list.
bool Matcher::segments(Segments left, const Datum& rest, Accept accept) {
  if (left.empty()) return rest.items().empty() && accept();
  if (left[0].kind == SegmentKind::Gap) return gap(left, rest, accept);
  if (left[0].kind == SegmentKind::Run) return run_then_segments(left, rest, accept).matched;
  return !rest.items().empty() && tentatively([&] {
    return unify(left[0].term, rest.items().front()) &&
           segments(left.subspan(1), after(rest, 1), accept);
  });
}

bool Matcher::gap(Segments left, const Datum& rest, Accept accept) {
  const Segments following = left.subspan(1);
  const code::Register term = left[0].term;
  const std::size_t size = rest.items().size();
  const auto take = [&](std::size_t length) {
    workspace_.spend(1);
    return tentatively([&] {
      return unify(term, rest.slice(0, length)) && segments(following, after(rest, length), accept);
    });
  };
  if (const Datum bound = known(term); bound.is_bound()) {
    return bound.is_list() && bound.items().size() <= size && take(bound.items().size());
  }
  if (left[0].only_items_follow != 0)
    return following.size() <= size && take(size - following.size());
  if (following.front().kind != SegmentKind::Run) {
    for (std::size_t length = 0; length <= size; ++length) {
      if (take(length)) return true;
    }
    return false;
  }
  // A run is maximal, so no other starts inside it. Stepping over each keeps the scan linear.
  for (std::size_t start = 0; start < size;) {
    RunOutcome outcome;
    const bool matched = tentatively([&] {
      if (unify(term, rest.slice(0, start)))
        outcome = run_then_segments(following, after(rest, start), accept);
      return outcome.matched;
    });
    if (matched) return true;
    start += std::max<std::size_t>(outcome.length, 1);
  }
  return false;
}

/// Matches as many items at the start of `rest` as continue one run, and then the segments after
/// it.
Matcher::RunOutcome Matcher::run_then_segments(Segments left, const Datum& rest, Accept accept) {
  const code::Segment& segment = left.front();
  const Mark start = mark();
  const std::size_t width = segment.run.variables.count;
  boost::container::small_vector<Datum, 32> history;  // The loop variables of each item in turn.
  for (const Datum& item : rest.items()) {
    workspace_.spend(1);
    const std::size_t end = history.size();
    history.resize(end + width);
    const std::span<Datum> all(history.data(), history.size());
    if (!run_item(segment, item, all.first(end).last(std::min(end, width)), all.last(width))) {
      history.resize(end);
      break;
    }
  }
  const std::size_t length = history.size() / width;
  const bool matched = length != 0 && close_run(segment, {history.data(), history.size()}) &&
                       unify(segment.term, rest.slice(0, length)) &&
                       segments(left.subspan(1), after(rest, length), accept);
  if (!matched) undo(start);
  return {length, matched};
}

/// The position of a run's item in what it runs over; unbound if it has none.
Datum Matcher::position_in(const code::Segment& segment, const Datum& variable) const {
  if (segment.over == Over::Range) return variable;
  if (!variable.is_value() || !graph_.op(source(variable.id(), view_)).returns_many())
    return Datum::unbound();
  return Datum::integer(static_cast<std::int64_t>(graph_.position(variable.id())));
}

/// Matches one item, and reports its loop `variables`. It keeps the first way in which it matches.
bool Matcher::run_item(const code::Segment& segment, const Datum& item, Arguments previous,
                       std::span<Datum> variables) {
  const code::Run& run = segment.run;
  const auto continues = [&] {
    std::ranges::transform(frame_.image[run.variables], variables.begin(),
                           [&](code::Register variable) { return frame_[variable]; });
    if (!std::ranges::all_of(variables, &Datum::is_bound)) return false;
    if (segment.over == Over::Lists) return true;
    if (segment.over == Over::Pairwise)
      return previous.empty() || proved(same(previous[1], variables[0]));
    const Datum position = position_in(segment, variables[0]);
    if (!position.is_bound() || proved(same(position, known(run.to)))) return false;
    if (segment.over == Over::Results &&
        !unify(frame_.image[run.lists][0], outcome_of(graph_, source(variables[0].id(), view_)))) {
      return false;
    }
    return previous.empty() ? unify(run.from, position)
                            : proved(same(successor(position_in(segment, previous[0])), position));
  };
  const bool matched = tentatively(
      [&] { return unify(run.item, item) && this->run(frame_.image[run.body], continues); });
  if (matched) leave_item(run);
  return matched;
}

void Matcher::leave_item(const code::Run& run) {
  for (const code::Register local : frame_.image[run.locals]) frame_[local] = Datum::unbound();
}

/// Binds what a finished run ran over, given the loop variables of all its items.
bool Matcher::close_run(const code::Segment& segment, Arguments history) {
  const code::Run& run = segment.run;
  const std::span<const code::Register> lists = frame_.image[run.lists];
  const std::size_t width = run.variables.count;
  const std::size_t length = history.size() / width;
  if (segment.over == Over::Range || segment.over == Over::Results) {
    const Datum end = successor(position_in(segment, history.back()));
    if (segment.to_end == 0) return end.is_bound() && unify(run.to, end);
    return static_cast<std::size_t>(end.as_int()) == known(lists[0]).items().size();
  }
  for (std::size_t column = 0; column < lists.size(); ++column) {
    const std::span<Datum> items =
        workspace_.allocate(length + (segment.over == Over::Pairwise ? 1 : 0));
    items.back() = history.back();
    for (std::size_t row = 0; row < length; ++row) items[row] = history[(row * width) + column];
    if (!unify(lists[column], Datum::list(items))) return false;
  }
  return true;
}

[[gnu::noinline]] bool Matcher::each(const code::Step& step) {
  const code::Run& run = frame_.image[detail<code::List>(step).segments][0].run;
  const Datum sources = known(frame_.image[run.lists][0]);
  if (!sources.is_list()) return false;
  const std::span<Datum> found = workspace_.allocate(sources.items().size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto record = [&] { return (found[i] = frame_[run.item]).is_bound(); };
    const bool matched = unify(frame_.image[run.variables][0], sources.items()[i]) &&
                         this->run(frame_.image[run.body], record);
    leave_item(run);
    if (!matched) return false;
  }
  return unify(step.subject, Datum::list(found));
}

}  // namespace reknit::engine
