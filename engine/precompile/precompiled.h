#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace reknit::engine {

/// A shipped rule, as the build has compiled it with its options at their defaults.
struct PrecompiledRule {
  std::size_t file;  // Among `shipped_files()`.
  std::string_view name;
  std::string_view description;
  std::uint32_t begin;  // The span of its name.
  std::uint32_t end;
  bool approx;
  bool lowering;
  bool cheaper;
  std::span<const std::uint64_t> words;
};

/// In order of priority.
std::span<const PrecompiledRule> precompiled_rules();

}  // namespace reknit::engine
