#include "engine/tools/check/choices.h"

#include <algorithm>

namespace reknit::engine::check {
namespace {

const Choice* find_choice(const Recipe& recipe, std::uint64_t key, std::uint32_t variant) {
  const auto found = std::ranges::find_if(
      recipe, [&](const Choice& choice) { return choice.key == key && choice.variant == variant; });
  return found == recipe.end() ? nullptr : &*found;
}

}  // namespace

/// SplitMix64.
std::uint64_t Random::next() {
  std::uint64_t bits = state_ += 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

Choices::Topic::Topic(Choices& choices, const Subject& subject, std::size_t part)
    : choices_(choices), outer_key_(choices.next_key_) {
  const std::uint64_t place = Random(reinterpret_cast<std::uintptr_t>(subject.address)).next();
  choices.next_key_ = Random(place + (subject.ordinal << 32U) + part).next();
}

// Some graphs are odd in many ways at once, and others are plainer than usual.
Choices::Choices(const Recipe& given, Random* random)
    : given_(given),
      random_(random),
      odds_against_rare_(random == nullptr ? 1 : std::size_t{2} << random->below(4)),
      is_plain_(random != nullptr && random->one_in(4)) {
  made_.reserve(given.size());
}

std::size_t Choices::pick(std::size_t count, std::size_t common) {
  Choice choice{.key = next_key_++,
                .variant = variant_,
                .count = static_cast<std::uint32_t>(count),
                .common = static_cast<std::uint32_t>(std::min(common, count))};
  if (count < 2) return 0;
  if (const Choice* same = find_choice(made_, choice.key, variant_)) return same->value % count;
  const Choice* given = find_choice(given_, choice.key, variant_);
  choice.value =
      static_cast<std::uint32_t>((given != nullptr ? given->value : draw(choice)) % count);
  made_.push_back(choice);
  return choice.value;
}

std::size_t Choices::pick_branch(std::size_t count, std::size_t common) {
  const std::size_t position = made_.size();
  const std::size_t value = pick(count, common);
  if (position < made_.size()) made_[position].is_branch = true;
  return value;
}

std::size_t Choices::draw(const Choice& choice) {
  const Choice* model = variant_ == 0 ? nullptr : find_choice(made_, choice.key, 0);
  if (model != nullptr && (random_ == nullptr || !random_->one_in(4))) return model->value;
  if (random_ == nullptr || (is_plain_ && random_->one_in(2))) return 0;
  return random_->below(random_->one_in(odds_against_rare_) ? choice.count : choice.common);
}

}  // namespace reknit::engine::check
