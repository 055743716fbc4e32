#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "dsl/ir/rule.h"

namespace reknit::engine {

/// A shipped rule, as the build has compiled it with its options at their defaults.
struct PrecompiledRule {
  std::size_t file;  // Among `shipped_files()`.
  std::string_view name;
  std::string_view description;
  std::uint32_t begin;  // The span of its name.
  std::uint32_t end;
  dsl::Decorators decorators;
  std::span<const std::uint64_t> words;
};

/// In order of priority.
std::span<const PrecompiledRule> precompiled_rules();

/// A body from the prelude.
struct PrecompiledDefinition {
  std::uint32_t op;  // Its id.
  std::span<const std::uint64_t> words;
};

/// By op, and then as they are written.
std::span<const PrecompiledDefinition> precompiled_prelude();

}  // namespace reknit::engine
