#include "engine/match/keys.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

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
  std::size_t expanded = 0;                   // How many of the places have been.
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
    const std::uint64_t longer = path | ((i + 1) << shift);
    if (term.is_variable()) {
      if (std::ranges::count(variant.places, term.slot, &Variant::Place::slot) == 0)
        variant.places.push_back(
            {term.slot, longer, form.op->parameters[i].type.base == SchemaType::Base::Tensor});
    } else if (term.kind == dsl::Term::Kind::Constant) {
      if (const auto spelling = fixed_spelling(form.op->parameters[i], term.constant))
        variant.tests.push_back(test_at(longer, Test::Kind::Literal, spelling->hash()));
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
/// types and numbers.
std::optional<std::uint64_t> fingerprint(const dsl::Expr& expr) {
  using enum dsl::Builtin;
  for (const dsl::Builtin builtin : {Users, UserCount, Meta, IsConstant, IsStored, Range}) {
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

/// A guard that compares something about one slot with constants. It holds only if one of these
/// tests does; they lack their path.
std::vector<Test> tests_of(const dsl::Expr& guard, Codegen& codegen) {
  using enum dsl::Builtin;
  const bool orders = guard.applies(Less) || guard.applies(AtMost);
  if (!orders && !guard.applies(Equal) && !guard.applies(Contains)) return {};
  const bool constant_first = guard.operands[0].kind == dsl::Expr::Kind::Constant;
  const dsl::Expr& asked = guard.operands[constant_first ? 1 : 0];
  const dsl::Expr& other = guard.operands[constant_first ? 0 : 1];
  const std::optional<std::uint64_t> probe = fingerprint(asked);
  const std::vector<dsl::Slot> reads = dsl::footprint(asked).needs;
  const Datum& constant = other.constant;
  if (other.kind != dsl::Expr::Kind::Constant || !probe || reads.size() != 1 ||
      (guard.applies(Contains) && !(constant_first && constant.is_list())) ||
      (orders && (!constant.to_size() || constant.as_int() == kMost))) {
    return {};
  }
  Test test{.probe = *probe, .routine = codegen.routine(asked), .input = reads[0]};
  if (orders) {
    const std::int64_t gap = guard.applies(Less) ? 1 : 0;
    test.kind = Test::Kind::Between;
    test.low = constant_first ? constant.as_int() + gap : kLeast;
    test.high = constant_first ? kMost : constant.as_int() - gap;
    return {test};
  }
  test.kind = Test::Kind::Equal;
  std::vector<Test> tests;
  for (const Datum& value : guard.applies(Contains) ? constant.items() : Arguments(&constant, 1)) {
    bool has_device = false;  // One equals its name too.
    for_each_leaf({&value, 1},
                  [&](const Datum& leaf) { has_device |= leaf.is(Datum::Kind::Device); });
    if (has_device) return {};
    tests.emplace_back(test).key = value.hash();
  }
  return tests;
}

void add_guard(std::span<const Test> tests, Variants& all) {
  if (tests.empty() || (tests.size() > 1 && tests.size() * all.size() > kMostKeys)) return;
  for (const Variant& variant : std::exchange(all, {})) {
    const auto place = std::ranges::find(variant.places, tests[0].input, &Variant::Place::slot);
    if (place == variant.places.end()) {
      all.push_back(variant);
      continue;
    }
    for (Test test : tests) {
      test.path = place->path;
      test.probe = test_at(test.path, test.kind, 0, test.probe).probe;
      all.emplace_back(variant).tests.push_back(test);
    }
  }
}

}  // namespace

Ref<code::Key> index_keys(const dsl::Pattern& pattern, const AnchoredPlan& plan, Codegen& codegen) {
  Variants variants = variants_of(pattern, plan.anchor);
  // Where the pattern starts with a choice, the anchor may be any one result of the node.
  if (!plan.starts_with_choice) {
    for (Variant& variant : variants) variant.places.push_back({plan.anchor, 0});
  }
  for (const Step& step : plan.steps) {
    if (step.kind == Step::Kind::Guard && step.what<dsl::Guard>().limit.empty())
      add_guard(tests_of(*step.expr, codegen), variants);
  }
  std::vector<code::Key> keys;
  keys.reserve(variants.size());
  for (const Variant& variant : variants)
    keys.push_back({variant.anchor, codegen.image().add(variant.tests)});
  return codegen.image().add(keys);
}

}  // namespace reknit::engine
