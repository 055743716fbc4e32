#include "engine/match/test_maker.h"

#include <algorithm>
#include <iterator>
#include <limits>

#include "engine/interpret/simplify.h"
#include "engine/support/hash.h"

namespace reknit::engine {
namespace {

using code::Test;
using Ways = TestMaker::Ways;

constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();

/// Equal for expressions that differ only in their one slot. Absent for one that asks more than
/// types, tags, numbers and a count of users.
std::optional<std::uint64_t> fingerprint(const dsl::Expr& expr) {
  using enum dsl::Builtin;
  for (const dsl::Builtin builtin :
       {Users, IsConstant, IsOutput, IsStored, Range, CallHost, Evaluate, Matches}) {
    if (expr.applies(builtin)) return std::nullopt;
  }
  if (expr.kind == dsl::Expr::Kind::Bind || expr.kind == dsl::Expr::Kind::Comprehension ||
      !expr.overloads.empty()) {
    return std::nullopt;
  }
  std::uint64_t hash = mix(mix(expr.constant.hash(), static_cast<std::uint64_t>(expr.kind)),
                           static_cast<std::uint64_t>(expr.builtin));
  for (const dsl::Expr& operand : expr.operands) {
    const std::optional<std::uint64_t> part = fingerprint(operand);
    if (!part) return std::nullopt;
    hash = mix(hash, *part);
  }
  return hash;
}

bool is_untested(const Ways& ways) { return ways.size() == 1 && ways.front().empty(); }

Ways equalities(Test test, Arguments constants) {
  bool has_device = false;  // One equals its name too.
  for_each_leaf(constants, [&](const Datum& leaf) { has_device |= leaf.is(Datum::Kind::Device); });
  if (has_device || constants.empty()) return {{}};
  Ways ways;
  ways.reserve(constants.size());
  for (const Datum& constant : constants) {
    test.key = constant.hash();
    ways.push_back({test});
  }
  return ways;
}

}  // namespace

Test test_at(std::uint64_t path, Test::Kind kind, std::uint64_t key, std::uint64_t asked) {
  return {.path = path,
          .probe = mix(mix(mix(0, path), static_cast<std::uint64_t>(kind)), asked),
          .key = key,
          .kind = kind};
}

Ways TestMaker::ways_of(const dsl::Expr& condition, std::span<const SlotPlace> places) {
  if (condition.applies(dsl::Builtin::Proved)) return ways_of(condition.operands[0], places);
  if (condition.kind != dsl::Expr::Kind::And && condition.kind != dsl::Expr::Kind::Or)
    return comparison(condition, places);
  Ways left = ways_of(condition.operands[0], places);
  const Ways right = ways_of(condition.operands[1], places);
  if (condition.kind == dsl::Expr::Kind::And) return both(std::move(left), right, kMostKeys);
  if (is_untested(left) || is_untested(right) || left.size() + right.size() > kMostKeys)
    return {{}};
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Ways TestMaker::both(Ways left, const Ways& right, std::size_t most) {
  if (is_untested(right) || (right.size() > 1 && left.size() * right.size() > most)) return left;
  Ways all;
  all.reserve(left.size() * right.size());
  for (const std::vector<Test>& first : left) {
    for (const std::vector<Test>& second : right)
      std::ranges::copy(second, std::back_inserter(all.emplace_back(first)));
  }
  return all;
}

/// Of something about one value with constants.
Ways TestMaker::comparison(const dsl::Expr& condition, std::span<const SlotPlace> places) {
  using enum dsl::Builtin;
  const bool orders = condition.applies(Less) || condition.applies(AtMost);
  const bool lists = condition.applies(Contains);
  // The summary must hear of a limit that is reached.
  if ((!orders && !lists && !condition.applies(Equal)) || reads_limit(condition)) return {{}};
  const bool constant_first = condition.operands[0].kind == dsl::Expr::Kind::Constant;
  const dsl::Expr& other = condition.operands[constant_first ? 0 : 1];
  const Datum& constant = other.constant;
  if (other.kind != dsl::Expr::Kind::Constant ||
      (lists && !(constant_first && constant.is_list())) ||
      (orders && (!constant.to_size() || constant.as_int() == kMost))) {
    return {{}};
  }
  std::optional<Test> test = probe_for(condition.operands[constant_first ? 1 : 0], places,
                                       orders ? Test::Kind::Between : Test::Kind::Equal);
  if (!test) return {{}};
  if (!orders) return equalities(*test, lists ? constant.items() : Arguments(&constant, 1));
  const std::int64_t gap = condition.applies(Less) ? 1 : 0;
  test->low = constant_first ? constant.as_int() + gap : kLeast;
  test->high = constant_first ? kMost : constant.as_int() - gap;
  return {{*test}};
}

std::optional<Test> TestMaker::probe_for(const dsl::Expr& asked, std::span<const SlotPlace> places,
                                         Test::Kind kind) {
  const std::optional<std::uint64_t> print = fingerprint(asked);
  const std::vector<dsl::Slot> reads = dsl::footprint(asked).needs;
  if (!print || reads.size() != 1) return std::nullopt;
  const auto place = std::ranges::find(places, reads[0], &SlotPlace::slot);
  if (place == places.end()) return std::nullopt;
  const auto [routine, is_new] = routines_.try_emplace({*print, place->slot});
  if (is_new) routine->second = codegen_.routine(asked);
  Test test = test_at(place->path, kind, 0, *print);
  test.routine = routine->second;
  test.input = place->slot;
  return test;
}

}  // namespace reknit::engine
