// The part of the walk for lists: items, gaps and runs.

#include <algorithm>

#include "engine/tools/prove/walk.h"

namespace reknit::engine::prove {
namespace {

using Over = dsl::Run::Over;
using SegmentKind = dsl::Segment::Kind;

}  // namespace

void Walk::realize(const dsl::ListOf& list, const Wish& wish) {
  if (obtain(list.list, wish) && !is_anything(slots_[list.list])) {
    const Datum whole = case_.forced(slots_[list.list]);
    if (!whole.is_list()) throw NoValue();
    return take_apart(list.segments, whole.items());
  }
  std::vector<Datum> items;
  for (const dsl::Segment& segment : list.segments) {
    if (segment.kind == SegmentKind::Item) {
      items.push_back(make(segment.term, wish.item()));
      continue;
    }
    Datum stretch = segment.term.is_variable() && segment.kind == SegmentKind::Gap &&
                            obtain(segment.term.slot, wish)
                        ? case_.forced(slots_[segment.term.slot])
                        : Datum::unbound();
    if (segment.kind == SegmentKind::Run) {
      stretch = make_run(segment.run, run_length(segment.run, wish), {}, wish);
    } else if (!stretch.is_bound()) {
      stretch = list.segments.size() == 1 && wish.op != nullptr
                    ? case_.forced(inventor_.invent(wish))
                    : inventor_.invent_stretch(wish);
    }
    if (!stretch.is_list()) throw NoValue();
    bind(segment.term, stretch);
    items.insert(items.end(), stretch.items().begin(), stretch.items().end());
  }
  slots_[list.list] = case_.workspace().list(items);
}

void Walk::take_apart(std::span<const dsl::Segment> segments, Arguments items) {
  for (const dsl::Segment& segment : segments) {
    const bool is_last = &segment == &segments.back();
    if (segment.kind == SegmentKind::Item) {
      if (items.empty()) throw NoValue();
      bind(segment.term, items.front());
      items = items.subspan(1);
      continue;
    }
    const Arguments stretch = is_last ? items : items.first(case_.choose(items.size() + 1));
    if (segment.kind == SegmentKind::Run) make_run(segment.run, stretch.size(), stretch, {});
    bind(segment.term, Datum::list(stretch));
    items = items.subspan(stretch.size());
  }
  if (!items.empty()) throw NoValue();
}

std::size_t Walk::run_length(const dsl::Run& run, const Wish& wish) {
  for (const dsl::Term& list : run.lists) {
    if (run.over == Over::Results || (list.is_variable() && !obtain(list.slot, {}))) continue;
    const Datum source = case_.forced(known(list));
    if (source.is_list() && !source.items().empty())
      return source.items().size() - (run.over == Over::Pairwise ? 1 : 0);
    if (source.is_list()) return 0;
  }
  return 1 + case_.choose(inventor_.longest_run(wish));
}

/// `history` has a row for each item, and a column for each loop variable.
void Walk::read_lists(const dsl::Run& run, std::span<Datum> history) {
  const std::size_t width = run.variables.size();
  for (std::size_t column = 0; column < width; ++column) {
    const Datum source = case_.forced(known(run.lists[column]));
    if (!source.is_list()) continue;
    if (source.items().size() * width != history.size()) throw NoValue();
    for (std::size_t row = 0; row < source.items().size(); ++row)
      history[(row * width) + column] = source.items()[row];
  }
}

void Walk::bind_lists(const dsl::Run& run, Arguments history) {
  for (std::size_t column = 0; column < run.lists.size(); ++column) {
    std::vector<Datum> values;
    for (std::size_t i = column; i < history.size(); i += run.variables.size())
      values.push_back(history[i]);
    if (run.over == Over::Pairwise) values.push_back(history.back());
    bind(run.lists[column], case_.workspace().list(values));
  }
}

/// `given` are its items, if the list is there already.
Datum Walk::make_run(const dsl::Run& run, std::size_t length, Arguments given, const Wish& wish) {
  const std::size_t width = run.variables.size();
  const std::span<Datum> history = case_.workspace().allocate(length * width);
  std::ranges::fill(history, Datum::unbound());
  if (run.over == Over::Lists) read_lists(run, history);
  // Only a comprehension over a list that is known may be empty.
  if (length == 0) return run.over == Over::Lists ? Datum::list({}) : throw NoValue();

  if (run.over == Over::Results) {
    if (!obtain(run.lists[0].slot, {}) || !slots_[run.lists[0].slot].is_list()) throw NoValue();
    const Arguments results = slots_[run.lists[0].slot].items();
    if (results.size() < length) throw NoValue();
    const std::size_t from =
        run.to_end ? results.size() - length : case_.choose(results.size() - length + 1);
    std::ranges::copy(results.subspan(from, length), history.begin());
    bind(run.from, Datum::integer(static_cast<std::int64_t>(from)));
    bind(run.to, Datum::integer(static_cast<std::int64_t>(from + length)));
  }

  const std::span<Datum> items = case_.workspace().allocate(length);
  const auto next = [&](const Datum& number) {
    return case_.integer(case_.term_of(case_.forced(number), Scalar::Kind::Int) + 1);
  };
  for (std::size_t row = 0; row < length; ++row) {
    const std::span<Datum> variables = history.subspan(row * width, width);
    if (row > 0 && run.over == Over::Pairwise) variables[0] = history[(row * width) - 1];
    if (run.over == Over::Range) variables[0] = row > 0 ? next(history[row - 1]) : known(run.from);
    items[row] = run_item(run, variables, given.empty() ? Datum::unbound() : given[row], wish);
  }

  if (run.over == Over::Range) {
    bind(run.from, history.front());
    bind(run.to, next(history.back()));
  }
  if (run.over != Over::Results) bind_lists(run, history);
  return Datum::list(items);
}

/// Those of its loop `variables` that are unbound are given the values that it finds.
Datum Walk::run_item(const dsl::Run& run, std::span<Datum> variables, const Datum& given,
                     const Wish& wish) {
  for (std::size_t i = 0; i < variables.size(); ++i) slots_[run.variables[i]] = variables[i];
  const Mark mark = enter(run.body);
  // Unless the item is the variable itself, the body builds it, and that is then compared.
  if (given.is_bound() && !has_source(run.item)) bind(run.item, given);
  const Datum item = make(run.item, wish.item());
  if (given.is_bound()) bind(run.item, given);
  finish(mark);
  for (std::size_t i = 0; i < variables.size(); ++i) {
    variables[i] = slots_[run.variables[i]];
    if (!variables[i].is_bound()) throw Unmodelled("a loop variable is bound in a way of its own");
  }
  // A condition that waits for more of the pattern is given up, which only adds cases.
  std::ranges::fill(std::span(conditions_).subspan(mark.conditions), nullptr);
  for (const dsl::Slot local : run.locals) slots_[local] = Datum::unbound();
  return item;
}

}  // namespace reknit::engine::prove
