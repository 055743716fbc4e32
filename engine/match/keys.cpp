#include "engine/match/keys.h"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "engine/interpret/simplify.h"
#include "engine/match/conditions.h"
#include "engine/ops/binding.h"
#include "engine/support/hash.h"

namespace reknit::engine {
namespace {

using code::Test;

/// Beyond this, a call with many forms is left to the matcher.
constexpr std::size_t kMostKeys = 64;
constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();

/// One choice of forms and alternatives for some calls of a pattern.
struct Variant {
  struct Place {
    dsl::Slot slot;
    std::uint64_t path;
    bool is_tensor = false;  // An equal size may have another producer, and still be that slot.
  };

  code::OpId anchor = 0;
  std::vector<Test> tests;
  std::vector<Place> places;  // Of the slots that are met, nearest to the anchor first.
  std::vector<const dsl::Pattern*> patterns;  // The rule's, and the alternatives that are chosen.
  std::vector<std::pair<std::uint64_t, Datum>> open_lists;  // Literals such as `[8, -1]`, by path.
  std::size_t expanded = 0;                                 // How many of the places have been.
};
using Variants = std::vector<Variant>;

Test test_at(std::uint64_t path, Test::Kind kind, std::uint64_t key, std::uint64_t asked = 0) {
  return {.path = path,
          .probe = mix(mix(mix(0, path), static_cast<std::uint64_t>(kind)), asked),
          .key = key,
          .kind = kind};
}

void add_form(const dsl::Form& form, std::uint64_t path, Variant& variant) {
  constexpr std::size_t kMostPositions = std::numeric_limits<std::uint8_t>::max();
  if (path == 0) {
    variant.anchor = form.op->id;
  } else {
    variant.tests.push_back(test_at(path, Test::Kind::Op, form.op->id));
  }
  const auto shift = static_cast<unsigned>((std::bit_width(path) + 7) / 8 * 8);
  if (shift == std::numeric_limits<std::uint64_t>::digits) return;
  for (std::size_t i = 0; i < std::min(form.arguments.size(), kMostPositions); ++i) {
    const dsl::Term& term = form.arguments[i];
    const Parameter& parameter = form.op->parameters[i];
    const std::uint64_t longer = path | ((i + 1) << shift);
    if (term.is_variable()) {
      const bool takes_tensor = parameter.type.base == SchemaType::Base::Tensor;
      if (std::ranges::count(variant.places, term.slot, &Variant::Place::slot) == 0)
        variant.places.push_back({term.slot, longer, takes_tensor});
    } else if (term.kind == dsl::Term::Kind::Constant) {
      if (const auto spelling = fixed_spelling(parameter, term.constant)) {
        variant.tests.push_back(test_at(longer, Test::Kind::Literal, spelling->hash()));
      } else if (term.constant.is_list() && parameter.type.base == SchemaType::Base::Int) {
        variant.open_lists.emplace_back(longer, term.constant);
      }
    }
  }
}

/// Adds a variant for each way in which `slot` may be produced, as `pattern` has it. False if that
/// does not say.
bool expand(const dsl::Pattern& pattern, Variant::Place place, const Variant& base, Variants& all) {
  if (!producer_ops(pattern, place.slot)) return false;
  for (const dsl::Constraint& constraint : pattern.structure) {
    if (const auto* call = constraint.as<dsl::CallOf>();
        call != nullptr && call->result == place.slot) {
      for (const dsl::Form& form : call->forms) add_form(form, place.path, all.emplace_back(base));
      return true;
    }
    if (const auto* result = constraint.as<dsl::ResultOf>();
        result != nullptr && result->item == place.slot)
      return expand(pattern, {result->results, place.path}, base, all);
    if (const auto* choice = constraint.as<dsl::OneOf>();
        choice != nullptr && choice->subject == place.slot) {
      for (const dsl::Pattern& alternative : choice->alternatives) {
        Variant chosen = base;
        chosen.patterns.push_back(&alternative);
        expand(alternative, place, chosen, all);
      }
      return true;
    }
  }
  return false;
}

/// Follows the pattern from the anchor to its producers, breadth first.
Variants variants_of(const dsl::Pattern& pattern, dsl::Slot anchor) {
  Variants all;
  expand(pattern, {anchor, 0}, {.patterns = {&pattern}}, all);
  for (bool any = true; std::exchange(any, false);) {
    Variants next;
    for (std::size_t i = 0; i < all.size(); ++i) {
      Variant& variant = all[i];
      Variants finer;
      if (variant.expanded < variant.places.size()) {
        const Variant::Place place = variant.places[variant.expanded++];
        any = true;
        for (const dsl::Pattern* chosen : variant.patterns) {
          if (!place.is_tensor || expand(*chosen, place, variant, finer)) break;
        }
      }
      if (finer.empty() || next.size() + (finer.size() * (all.size() - i)) > kMostKeys) {
        next.push_back(std::move(variant));
      } else {
        std::ranges::move(finer, std::back_inserter(next));
      }
    }
    all = std::move(next);
  }
  return all;
}

/// Equal for expressions that differ only in their one slot. Absent for one that asks more than
/// types, tags and numbers.
std::optional<std::uint64_t> fingerprint(const dsl::Expr& expr) {
  using enum dsl::Builtin;
  for (const dsl::Builtin builtin : {Users, UserCount, IsConstant, IsStored, Range}) {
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

/// Turns conditions into tests.
class TestMaker {
 public:
  /// Lists of tests, of which one passes whole. None is empty, unless it is the only one.
  using Ways = std::vector<std::vector<Test>>;

  explicit TestMaker(Codegen& codegen) : codegen_(codegen) {}

  /// How a condition can be proved of the values at some places.
  Ways ways_of(const dsl::Expr& condition, std::span<const Variant::Place> places) {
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

  /// It leaves `right` untested if there would be more ways than `most`.
  static Ways both(Ways left, const Ways& right, std::size_t most) {
    if (is_untested(right) || (right.size() > 1 && left.size() * right.size() > most)) return left;
    Ways all;
    all.reserve(left.size() * right.size());
    for (const std::vector<Test>& first : left) {
      for (const std::vector<Test>& second : right)
        std::ranges::copy(second, std::back_inserter(all.emplace_back(first)));
    }
    return all;
  }

 private:
  static bool is_untested(const Ways& ways) { return ways.size() == 1 && ways.front().empty(); }

  /// Of something about one value with constants.
  Ways comparison(const dsl::Expr& condition, std::span<const Variant::Place> places) {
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

  std::optional<Test> probe_for(const dsl::Expr& asked, std::span<const Variant::Place> places,
                                Test::Kind kind) {
    const std::optional<std::uint64_t> print = fingerprint(asked);
    const std::vector<dsl::Slot> reads = dsl::footprint(asked).needs;
    if (!print || reads.size() != 1) return std::nullopt;
    const auto place = std::ranges::find(places, reads[0], &Variant::Place::slot);
    if (place == places.end()) return std::nullopt;
    const auto [routine, is_new] = routines_.try_emplace({*print, place->slot});
    if (is_new) routine->second = codegen_.routine(asked);
    Test test = test_at(place->path, kind, 0, *print);
    test.routine = routine->second;
    test.input = place->slot;
    return test;
  }

  static Ways equalities(Test test, Arguments constants) {
    bool has_device = false;  // One equals its name too.
    for_each_leaf(constants,
                  [&](const Datum& leaf) { has_device |= leaf.is(Datum::Kind::Device); });
    if (has_device || constants.empty()) return {{}};
    Ways ways;
    ways.reserve(constants.size());
    for (const Datum& constant : constants) {
      test.key = constant.hash();
      ways.push_back({test});
    }
    return ways;
  }

  Codegen& codegen_;
  std::map<std::pair<std::uint64_t, dsl::Slot>, code::Routine> routines_;
};

TestMaker::Ways ways_of(const Variant& variant, dsl::Slot anchor, std::size_t most,
                        TestMaker& maker) {
  TestMaker::Ways ways = {variant.tests};
  const auto require = [&](const dsl::Expr& condition, std::span<const Variant::Place> places) {
    ways = TestMaker::both(std::move(ways), maker.ways_of(condition, places), most);
  };
  for (const auto& [path, list] : variant.open_lists) {
    const std::array place = {
        Variant::Place{anchor, path}};  // The list has no slot, and any will do.
    for (std::int64_t i = 0; const Datum& item : list.items()) {
      if (item.is(Datum::Kind::Int) && item.as_int() >= 0)
        require(equals(item_of(anchor, i), item), place);
      ++i;
    }
  }
  const auto has_place = [&](dsl::Slot slot) {
    return std::ranges::count(variant.places, slot, &Variant::Place::slot) != 0;
  };
  for (const dsl::Expr& condition : conditions_of(variant.patterns, has_place))
    require(condition, variant.places);
  return ways;
}

}  // namespace

Ref<code::Key> index_keys(const dsl::Pattern& pattern, const AnchoredPlan& plan, Codegen& codegen) {
  Variants variants = variants_of(pattern, plan.anchor);
  // Where the pattern starts with a choice, the anchor may be any one result of the node.
  if (!plan.starts_with_choice) {
    for (Variant& variant : variants) variant.places.push_back({plan.anchor, 0});
  }
  TestMaker maker(codegen);
  std::vector<code::Key> keys;
  for (const Variant& variant : variants) {
    for (const std::vector<Test>& tests :
         ways_of(variant, plan.anchor, kMostKeys / variants.size(), maker))
      keys.push_back({variant.anchor, codegen.image().add(tests)});
  }
  return codegen.image().add(keys);
}

}  // namespace reknit::engine
