#include "engine/match/keys.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>
#include <utility>

#include "engine/match/conditions.h"
#include "engine/match/test_maker.h"
#include "engine/ops/binding.h"

namespace reknit::engine {
namespace {

using code::Test;

/// One choice of forms and alternatives for some calls of a pattern.
struct Variant {
  code::OpId anchor = 0;
  std::vector<Test> tests;
  std::vector<SlotPlace> places;  // Of the slots that are met, nearest to the anchor first.
  std::vector<const dsl::Pattern*> patterns;  // The rule's, and the alternatives that are chosen.
  std::vector<std::pair<std::uint64_t, Datum>> open_lists;  // Literals such as `[8, -1]`, by path.
  std::size_t expanded = 0;                                 // How many of the places have been.
};
using Variants = std::vector<Variant>;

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
      if (std::ranges::count(variant.places, term.slot, &SlotPlace::slot) == 0)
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
bool expand(const dsl::Pattern& pattern, SlotPlace place, const Variant& base, Variants& all) {
  if (!producer_ops(pattern, place.slot)) return false;
  place.slot = described_as(pattern, place.slot);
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
        const SlotPlace place = variant.places[variant.expanded++];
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

TestMaker::Ways ways_of(const Variant& variant, dsl::Slot anchor, std::size_t most,
                        TestMaker& maker) {
  TestMaker::Ways ways = {variant.tests};
  const auto require = [&](const dsl::Expr& condition, std::span<const SlotPlace> places) {
    ways = TestMaker::both(std::move(ways), maker.ways_of(condition, places), most);
  };
  for (const auto& [path, list] : variant.open_lists) {
    const std::array place = {SlotPlace{anchor, path}};  // The list has no slot, and any will do.
    for (std::int64_t i = 0; const Datum& item : list.items()) {
      if (item.is(Datum::Kind::Int) && item.as_int() >= 0)
        require(equals(item_of(anchor, i), item), place);
      ++i;
    }
  }
  const auto has_place = [&](dsl::Slot slot) {
    return std::ranges::count(variant.places, slot, &SlotPlace::slot) != 0;
  };
  for (const dsl::Expr& condition : conditions_of(variant.patterns, has_place))
    require(condition, variant.places);
  return ways;
}

}  // namespace

Ref<code::Key> index_keys(const dsl::Pattern& pattern, const AnchoredPlan& plan, Codegen& codegen) {
  if (!producer_ops(pattern, plan.anchor))
    return codegen.image().add(std::array{code::Key{code::kAnyOp}});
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
