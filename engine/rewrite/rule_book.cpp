#include "engine/rewrite/rule_book.h"

#include <algorithm>

namespace reknit::engine {

RuleBook::RuleBook(std::vector<CompiledRule> rules) : rules_(std::move(rules)), index_(rules_) {
  for (std::uint32_t position = 0; position < rules_.size(); ++position) {
    const CompiledRule& rule = rules_[position];
    for (const code::OpId op : rule.image()[rule.code().inner_ops]) {
      if (op != code::kAnyOp) inner_.emplace_back(op, position);
      if (op == code::kAnyOp) first_open_ = std::min(first_open_, position);
    }
  }
  std::ranges::sort(inner_);
  if (!inner_.empty()) first_interest_.resize(inner_.back().first + 1, first_open_);
  for (const auto& [op, position] : inner_)
    first_interest_[op] = std::min(first_interest_[op], position);
}

std::uint32_t RuleBook::first_interest(code::OpId op, code::OpId user) const {
  for (const auto& mention :
       std::ranges::equal_range(inner_, op, {}, &Mentions::value_type::first)) {
    const CompiledRule& rule = rules_[mention.second];
    const std::span<const code::OpId> ops = rule.image()[rule.code().ops];
    if (ops.back() == code::kAnyOp || std::ranges::binary_search(ops, user))
      return std::min(mention.second, first_open_);
  }
  return first_open_;
}

}  // namespace reknit::engine
