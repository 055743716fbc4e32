// The part of the matcher that matches lists: items, gaps, runs and comprehensions.

#include <algorithm>

#include <boost/container/small_vector.hpp>

#include "engine/interpret/arithmetic.h"
#include "engine/match/matcher.h"

namespace reknit::engine {
namespace {

using dsl::Run;
using dsl::Segment;

Datum after(const Datum& list, std::size_t count) { return list.slice(count, list.items().size()); }

Datum successor(const Datum& number) {
  return calculate(dsl::Builtin::Add, number, Datum::integer(1));
}

}  // namespace

/// Matches the segments from `index` on against `rest`, the end of the list.
bool Matcher::segments(const Step& step, std::size_t index, const Datum& rest, Accept accept) {
  const std::vector<Segment>& all = step.what<dsl::ListOf>().segments;
  if (index == all.size()) return rest.items().empty() && accept();
  const Segment& segment = all[index];
  if (segment.kind == Segment::Kind::Gap) return gap(step, index, rest, accept);
  if (segment.kind == Segment::Kind::Run)
    return run_then_segments(step, index, rest, accept).matched;
  return !rest.items().empty() && tentatively([&] {
    return unify(segment.term, rest.items().front()) &&
           segments(step, index + 1, after(rest, 1), accept);
  });
}

bool Matcher::gap(const Step& step, std::size_t index, const Datum& rest, Accept accept) {
  const auto following = std::span(step.what<dsl::ListOf>().segments).subspan(index + 1);
  const dsl::Term& term = step.what<dsl::ListOf>().segments[index].term;
  const std::size_t size = rest.items().size();
  const auto take = [&](std::size_t length) {
    workspace_.spend(1);
    return tentatively([&] {
      return unify(term, rest.slice(0, length)) &&
             segments(step, index + 1, after(rest, length), accept);
    });
  };
  if (const Datum bound = known(term); bound.is_bound()) {
    return bound.is_list() && bound.items().size() <= size && take(bound.items().size());
  }
  if (std::ranges::all_of(following,
                          [](const Segment& s) { return s.kind == Segment::Kind::Item; })) {
    return following.size() <= size && take(size - following.size());
  }
  if (following.front().kind != Segment::Kind::Run) {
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
        outcome = run_then_segments(step, index + 1, after(rest, start), accept);
      return outcome.matched;
    });
    if (matched) return true;
    start += std::max<std::size_t>(outcome.length, 1);
  }
  return false;
}

/// Matches as many items at the start of `rest` as continue one run, and then the segments after
/// it.
Matcher::RunOutcome Matcher::run_then_segments(const Step& step, std::size_t index,
                                               const Datum& rest, Accept accept) {
  const Segment& segment = step.what<dsl::ListOf>().segments[index];
  const Mark start = mark();
  const Run& run = segment.run;
  const std::size_t width = run.variables.size();
  boost::container::small_vector<Datum, 32> history;  // The loop variables of each item in turn.
  for (const Datum& item : rest.items()) {
    workspace_.spend(1);
    const std::size_t end = history.size();
    history.resize(end + width);
    const std::span<Datum> all(history.data(), history.size());
    if (!run_item(run, step.inner[index], item, all.first(end).last(std::min(end, width)),
                  all.last(width))) {
      history.resize(end);
      break;
    }
  }
  const std::size_t length = history.size() / width;
  const bool matched = length != 0 && close_run(run, {history.data(), history.size()}) &&
                       unify(segment.term, rest.slice(0, length)) &&
                       segments(step, index + 1, after(rest, length), accept);
  if (!matched) undo(start);
  return {length, matched};
}

/// The position of a run's item in what it runs over; unbound if it has none.
Datum Matcher::position_in(const Run& run, const Datum& variable) const {
  if (run.over == Run::Over::Range) return variable;
  if (!variable.is_value() || !graph_.op(source(variable.id(), view_)).returns_many())
    return Datum::unbound();
  return Datum::integer(static_cast<std::int64_t>(graph_.position(variable.id())));
}

/// Matches one item, and reports its loop `variables`. It keeps the first way in which it matches.
bool Matcher::run_item(const Run& run, const Plan& plan, const Datum& item, Arguments previous,
                       std::span<Datum> variables) {
  const auto continues = [&] {
    for (std::size_t i = 0; i < variables.size(); ++i) variables[i] = slots_[run.variables[i]];
    if (!std::ranges::all_of(variables, &Datum::is_bound)) return false;
    if (run.over == Run::Over::Lists) return true;
    if (run.over == Run::Over::Pairwise)
      return previous.empty() || proved(same(previous[1], variables[0]));

    const Datum position = position_in(run, variables[0]);
    if (!position.is_bound() || proved(same(position, known(run.to)))) return false;
    if (run.over == Run::Over::Results &&
        !unify(run.lists[0], outcome_of(graph_, source(variables[0].id(), view_)))) {
      return false;
    }
    return previous.empty() ? unify(run.from, position)
                            : proved(same(successor(position_in(run, previous[0])), position));
  };
  const bool matched =
      tentatively([&] { return unify(run.item, item) && this->run(plan, continues); });
  for (const dsl::Slot local : run.locals) slots_[local] = Datum::unbound();
  return matched;
}

/// Binds what a finished run ran over, given the loop variables of all its items.
bool Matcher::close_run(const Run& run, Arguments history) {
  const std::size_t width = run.variables.size();
  const std::size_t length = history.size() / width;
  if (run.over == Run::Over::Range || run.over == Run::Over::Results) {
    const Datum end = successor(position_in(run, history.back()));
    if (!run.to_end) return end.is_bound() && unify(run.to, end);
    return static_cast<std::size_t>(end.as_int()) == known(run.lists[0]).items().size();
  }
  for (std::size_t column = 0; column < run.lists.size(); ++column) {
    const std::span<Datum> list =
        workspace_.allocate(length + (run.over == Run::Over::Pairwise ? 1 : 0));
    list.back() = history.back();
    for (std::size_t row = 0; row < length; ++row) list[row] = history[(row * width) + column];
    if (!unify(run.lists[column], Datum::list(list))) return false;
  }
  return true;
}

bool Matcher::each(const Step& step) {
  const auto& constraint = step.what<dsl::ListOf>();
  const Run& run = constraint.segments[0].run;
  const Datum sources = known(run.lists[0]);
  if (!sources.is_list()) return false;
  const std::span<Datum> found = workspace_.allocate(sources.items().size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto record = [&] { return (found[i] = slots_[run.item]).is_bound(); };
    const bool matched =
        unify(run.variables[0], sources.items()[i]) && this->run(step.inner[0], record);
    for (const dsl::Slot local : run.locals) slots_[local] = Datum::unbound();
    if (!matched) return false;
  }
  return unify(constraint.list, Datum::list(found));
}

}  // namespace reknit::engine
