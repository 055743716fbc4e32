#include "engine/types/datum.h"

#include <algorithm>
#include <functional>

#include "engine/support/hash.h"
#include "engine/types/object.h"

namespace reknit::engine {

Datum Datum::of(std::span<const Size> sizes, Arena& arena) {
  const std::span<Datum> items = arena.allocate<Datum>(sizes.size());
  std::ranges::transform(sizes, items.begin(), [](Size size) { return of(size); });
  return list(items);
}

Datum Datum::summed_list(std::span<const Datum> integers, Arena& arena) {
  const std::size_t count = integers.size();
  const std::span<Datum> cells = arena.allocate<Datum>((2 * count) + 1);
  Datum result = list(cells.first(count));
  result.head_ |= kSummed;
  std::int64_t total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t item = integers[i].as_int();
    cells[i] = Datum(Kind::Int, count, item);
    if (item < 0 || __builtin_add_overflow(total, item, &total)) result.head_ &= ~kSummed;
    cells[count + i + 1].word_ = total;
  }
  return result;
}

std::optional<Size> Datum::sum() const {
  const std::span<const Datum> all = items();
  if ((head_ & kSummed) != 0 && !all.empty()) {
    const Datum* totals = all.data() + all.front().extent();
    return totals[all.size()].word_ - totals[0].word_;
  }
  Size total;
  for (const Datum& item : all) {
    const std::optional<Size> size = item.to_size();
    if (!size) return std::nullopt;
    total += *size;
  }
  return total;
}

bool Datum::same_contents(const Datum& other) const {
  if (is_list()) return std::ranges::equal(items(), other.items());
  if (is(Kind::Object)) return as_object().equals(other.as_object());
  return (is(Kind::String) || is(Kind::Opaque)) && text() == other.text();
}

std::uint64_t Datum::hash() const {
  const auto seed = static_cast<std::uint64_t>(kind());
  switch (kind()) {
    case Kind::Int: return mix(seed, static_cast<std::uint64_t>(word_));
    case Kind::Value: return mix(seed << 32U, extent());
    case Kind::Symbolic: return Size(*address<Expression>()).hash();
    case Kind::String:
    case Kind::Opaque: return std::hash<std::string_view>()(text());
    case Kind::Object: return seed;
    case Kind::List: {
      std::uint64_t hash = seed;
      for (const Datum& item : items()) hash = mix(hash, item.hash());
      return hash;
    }
    default: return mix(mix(seed, extent()), static_cast<std::uint64_t>(word_));
  }
}

bool is_detached(const Datum& datum) {
  using enum Datum::Kind;
  if (datum.is_list()) return std::ranges::all_of(datum.items(), is_detached);
  return datum.kind() < List || datum.is(Opaque) || datum.is(Object);
}

std::vector<const Type*> types_of(Arguments values) {
  std::vector<const Type*> types;
  types.reserve(values.size());
  for (const Datum& value : values) types.push_back(&value.type());
  return types;
}

}  // namespace reknit::engine
