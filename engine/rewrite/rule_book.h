#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "engine/match/rule_index.h"

namespace reknit::engine {

/// The rules that run together, compiled and indexed, earliest first. It serves any number of
/// programs.
class RuleBook {
 public:
  static constexpr std::uint32_t kNoRule = std::numeric_limits<std::uint32_t>::max();

  /// They must be compiled for speed.
  explicit RuleBook(std::vector<CompiledRule> rules);

  std::span<const CompiledRule> rules() const { return rules_; }
  const RuleIndex& index() const { return index_; }

  /// The first rule that has an op inside its pattern, and not just at its anchor.
  std::uint32_t first_interest(code::OpId op) const {
    return op < first_interest_.size() ? first_interest_[op] : first_open_;
  }
  /// The first that has the op of a user as well.
  std::uint32_t first_interest(code::OpId op, code::OpId user) const;

 private:
  using Mentions = std::vector<std::pair<code::OpId, std::uint32_t>>;  // Sorted.

  std::vector<CompiledRule> rules_;
  RuleIndex index_;
  Mentions inner_;
  std::vector<std::uint32_t> first_interest_;
  std::uint32_t first_open_ = kNoRule;  // The first rule with any op inside its pattern.
};

}  // namespace reknit::engine
