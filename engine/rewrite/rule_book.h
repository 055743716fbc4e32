#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/match/rule_index.h"

namespace reknit::engine {

/// The rules that run together, compiled and indexed, earliest first. It serves any number of
/// programs.
class RuleBook {
 public:
  explicit RuleBook(std::span<const dsl::Rule* const> rules);

  std::span<const CompiledRule> rules() const { return rules_; }
  const RuleIndex& index() const { return index_; }

  /// Whether a rule earlier than `rule` might match a pattern that runs through `node` to one of
  /// its users, and so must have its turn there first.
  bool is_contested(const Graph& graph, NodeId node, std::uint32_t rule) const {
    const std::uint32_t op = graph.op(node).id;
    return op < first_interest_.size() && first_interest_[op] < rule &&
           has_rival_user(graph, node, rule);
  }

 private:
  void note_interests(std::uint32_t position);
  bool has_rival_user(const Graph& graph, NodeId node, std::uint32_t rule) const;

  std::vector<CompiledRule> rules_;
  RuleIndex index_;
  // The first rule that has an op inside its pattern, by op id; and the same with a user's op
  // beside it.
  std::vector<std::uint32_t> first_interest_;
  std::unordered_map<std::uint64_t, std::uint32_t> first_rival_;
};

}  // namespace reknit::engine
