#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reknit::fuzz {

/// Damages an input by words, lines and bracketed groups, so that much of what it makes gets past
/// the syntax of rules, graphs and JSON. Its output depends only on its arguments.
class Mutator {
 public:
  /// New material comes from `donors`, which must outlive the mutator.
  Mutator(std::span<const std::string> donors, std::uint32_t seed)
      : donors_(donors), random_(seed) {}

  std::string mutate(std::string input);

 private:
  void edit(std::string& input);
  std::string_view donor() { return donors_[below(donors_.size())]; }
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::span<const std::string> donors_;
  std::mt19937 random_;
};

}  // namespace reknit::fuzz
