// The part of a construction that makes lists: items, gaps and runs.

#include <algorithm>

#include "engine/tools/check/construction.h"

namespace reknit::engine::check {
namespace {

using dsl::Run;
using dsl::Segment;

constexpr std::size_t kLongestRun = 12;
/// Items that are each invented by themselves seldom all fit. So those of a longer list have the
/// types of its first few.
constexpr std::size_t kLongestFreeList = 4;

std::size_t count_items(std::span<const Segment> segments) {
  return static_cast<std::size_t>(
      std::ranges::count(segments, Segment::Kind::Item, &Segment::kind));
}

bool is_counted(const Run& run) {
  return run.over == Run::Over::Range || run.over == Run::Over::Results;
}

/// Up to `count` steps of a run through those of its `lists` that exist, from position `first`.
std::vector<std::vector<Datum>> rows_over(const Run& run, Arguments lists, std::int64_t first,
                                          std::size_t count) {
  const bool counted = is_counted(run);
  std::vector<std::vector<Datum>> rows;
  for (std::int64_t at = first; rows.size() < count; ++at) {
    std::vector<Datum> row(run.variables.size(), Datum::unbound());
    if (run.over == Run::Over::Range) row[0] = Datum::integer(at);
    for (std::size_t column = 0; column < row.size() && !lists.empty(); ++column) {
      const bool pairwise = run.over == Run::Over::Pairwise;
      const Datum& list = lists[pairwise ? 0 : column];
      const std::size_t index = static_cast<std::size_t>(at) + (pairwise ? column : 0);
      if (list.is_list() ? index >= list.items().size() : counted) return rows;
      if (list.is_list()) row[column] = list.items()[index];
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

bool Construction::realize(const dsl::ListOf& list, const Purpose& purpose) {
  const dsl::Term whole = dsl::Term::of(list.list);
  if (!is_open(whole)) {
    const Datum items = make(whole, purpose);
    if (items.is_list()) take_apart(list.segments, items.items());
    return items.is_list();
  }
  const bool of_tensors =
      purpose.site == nullptr ||
      purpose.site->op.parameters[purpose.position].type.base == SchemaType::Base::Tensor;
  slots_[list.list] =
      of_tensors ? tensor_list(list.segments, purpose) : setting_list(list.segments, purpose);
  return slots_[list.list].is_bound();
}

/// Gives the names in `segments` the parts of a list that exists.
void Construction::take_apart(std::span<const Segment> segments, Arguments items) {
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const auto following = segments.subspan(i + 1);
    const std::size_t spare = items.size() - std::min(items.size(), count_items(following));
    std::size_t length = 1;
    if (segments[i].kind != Segment::Kind::Item) {
      length = count_items(following) == following.size() ? spare : choices_.pick(spare + 1);
      bind(segments[i].term, Datum::list(items.first(length)));
    } else if (items.empty()) {
      return;
    } else {
      bind(segments[i].term, items.front());
    }
    items = items.subspan(length);
  }
}

/// Lays the pattern over a list that suits the call.
Datum Construction::setting_list(std::span<const Segment> segments, const Purpose& purpose) {
  const bool fixed = count_items(segments) == segments.size();
  const Datum model = generator_.setting(*purpose.site, purpose.position,
                                         fixed ? std::optional(segments.size()) : std::nullopt);
  if (!model.is_list()) return Datum::unbound();
  for (const Segment& segment : segments) {
    if (segment.kind == Segment::Kind::Run || !segment.term.is_variable()) continue;
    if (const auto** definition = definition_of(segment.term.slot)) {
      realize(*std::exchange(*definition, nullptr), segment.term.slot, {});
    }
  }
  take_apart(segments, model.items());
  Items items;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const Datum part = known(segments[i].term);
    const Arguments rest = model.items().subspan(std::min(items.size(), model.items().size()));
    const std::size_t spare =
        rest.size() - std::min(rest.size(), count_items(segments.subspan(i + 1)));
    if (segments[i].kind != Segment::Kind::Item) {
      const Arguments stretch = part.is_list() ? part.items() : rest.first(spare);
      items.insert(items.end(), stretch.begin(), stretch.end());
    } else if (part.is_bound() || !rest.empty()) {
      items.push_back(part.is_bound() ? part : rest.front());
    }
  }
  return list_of(items);
}

Construction::Purpose Construction::item_of(const Purpose& list) {
  if (list.site == nullptr) return {};
  return {list.site, list.position, generator_.operand_type(*list.site, list.position), true};
}

bool Construction::add_tensor(const dsl::Term& term, const Purpose& purpose, Items& items) {
  const Datum item = known(term).is_bound() ? known(term) : make(term, item_of(purpose));
  if (purpose.site != nullptr && purpose.site->lead == nullptr && item.is_tensor()) {
    purpose.site->lead = &item.type();
  }
  items.push_back(item);
  return item.is_bound();
}

bool Construction::add_segment(const Segment& segment, bool is_whole, const Purpose& purpose,
                               Items& items) {
  if (segment.kind == Segment::Kind::Item) return add_tensor(segment.term, purpose, items);
  if (segment.kind == Segment::Kind::Run) return add_run(segment.run, purpose, items);
  if (!is_open(segment.term)) {
    const Datum stretch = make(segment.term, purpose);
    return stretch.is_list() && std::ranges::all_of(stretch.items(), [&](const Datum& item) {
             return add_tensor(dsl::Term::of(item), purpose, items);
           });
  }
  const std::size_t count =
      is_whole ? generator_.list_length({2, 1, 3, 4}, 3) : generator_.list_length({0, 1, 2, 3}, 2);
  while (items.size() < count) {
    const Datum model =
        items.size() < kLongestFreeList ? Datum() : items[choices_.pick(kLongestFreeList)];
    const bool added = model.is_tensor()
                           ? items.emplace_back(generator_.input(&model.type())).is_bound()
                           : add_tensor({}, purpose, items);
    if (!added) return false;
  }
  return true;
}

Datum Construction::tensor_list(std::span<const Segment> segments, const Purpose& purpose) {
  std::vector<Items> parts(segments.size());
  std::vector<bool> done(segments.size());
  // What is open has to suit the rest, so it comes last.
  for (const bool open : {false, true}) {
    for (std::size_t i = 0; i < segments.size(); ++i) {
      const Segment& segment = segments[i];
      if (done[i] || (!open && segment.kind != Segment::Kind::Run && is_open(segment.term)))
        continue;
      done[i] = true;
      std::optional<Choices::Topic> topic;
      if (segments.size() > 1) topic.emplace(choices_, Choices::Subject{&segment.term});
      if (!add_segment(segment, segments.size() == 1, purpose, parts[i])) return Datum::unbound();
      if (segment.kind != Segment::Kind::Item) bind(segment.term, list_of(parts[i]));
    }
  }
  Items items;
  for (const Items& part : parts) items.insert(items.end(), part.begin(), part.end());
  return list_of(items);
}

/// The loop variables of each item of a run, unbound where the item is to choose them. `first` is
/// set to the position at which it starts.
std::vector<Construction::Items> Construction::loop_values(const Run& run, std::int64_t& first) {
  // Uneven steps whose mean is the first. A rewrite that takes them for equal gets the size right.
  if (run.over == Run::Over::Pairwise && is_open(run.lists[0]) && choices_.pick(5) == 4) {
    const auto step = [](int a, int b) { return Items{Datum::integer(a), Datum::integer(b)}; };
    return {step(0, 2), step(2, 3), step(3, 6)};
  }
  std::size_t count = generator_.list_length({2, 3, kLongestRun, 1, 4}, 3);
  std::vector<Datum> lists;
  lists.reserve(run.lists.size());
  for (const dsl::Term& term : run.lists) {
    lists.push_back(is_open(term) ? Datum::unbound() : make(term, {}));
  }
  const Datum from = known(run.from);
  const Datum to = known(run.to);
  const bool counted = is_counted(run);
  first =
      counted && !from.is(Datum::Kind::Int) ? static_cast<std::int64_t>(choices_.pick(3, 2)) : 0;
  if (from.is(Datum::Kind::Int)) first = from.as_int();
  if (to.is(Datum::Kind::Int))
    count = static_cast<std::size_t>(std::clamp<std::int64_t>(to.as_int() - first, 0, 256));
  if (!lists.empty() && lists[0].is_list() && (run.to_end || !counted))
    count = lists[0].items().size();

  return rows_over(run, lists, first, count);
}

Datum Construction::run_item(const Run& run, const Purpose& purpose, Items& variables) {
  // The first operand of a join is asked other questions than those that must suit it.
  const bool leads = purpose.site != nullptr && purpose.site->lead == nullptr;
  const Choices::Topic topic(choices_, Choices::Subject{&run.body}, leads ? 0 : 1);
  for (std::size_t i = 0; i < variables.size(); ++i) slots_[run.variables[i]] = variables[i];
  ++runs_entered_;
  const Datum item =
      enact(run.body, run.item, item_of(purpose)) ? slots_[run.item] : Datum::unbound();
  --runs_entered_;
  for (std::size_t i = 0; i < variables.size(); ++i) variables[i] = slots_[run.variables[i]];
  for (const dsl::Slot local : run.locals) {
    previous_[local] = std::exchange(slots_[local], Datum::unbound());
  }
  return item;
}

/// A run ends early at the first item that is not valid, or that would be an empty piece again.
bool Construction::add_run(const Run& run, const Purpose& purpose, Items& items) {
  std::int64_t first = 0;
  std::vector<Items> rows = loop_values(run, first);
  const bool alike = choices_.pick(4) != 3;
  const bool pairwise = run.over == Run::Over::Pairwise;
  const std::uint32_t outer_variant = choices_.variant();
  for (Items& row : rows) {
    const std::size_t index = items.size();
    if (pairwise && index > 0) row[0] = rows[index - 1][1];
    if (!alike) choices_.set_variant((outer_variant * 32) + static_cast<std::uint32_t>(index));
    const Datum item = run_item(run, purpose, row);
    if (!item.is_bound() || !std::ranges::all_of(row, &Datum::is_bound)) break;
    if (pairwise && alike && index > 0 && row[0] == row[1] && rows[0][0] != rows[0][1]) break;
    add_tensor(dsl::Term::of(item), purpose, items);
  }
  choices_.set_variant(outer_variant);
  for (const dsl::Slot local : run.locals) previous_[local] = Datum::unbound();
  if (items.empty()) return false;

  bind(run.from, Datum::integer(first));
  bind(run.to, Datum::integer(first + std::ssize(items)));
  for (std::size_t column = 0; column < run.lists.size(); ++column) {
    Items list;
    for (std::size_t i = 0; i < items.size(); ++i) list.push_back(rows[i][column]);
    if (pairwise) list.push_back(rows[items.size() - 1][1]);
    bind(run.lists[column], list_of(list));
  }
  return true;
}

}  // namespace reknit::engine::check
