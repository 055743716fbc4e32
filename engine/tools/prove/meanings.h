#pragma once

#include <deque>
#include <vector>

#include "dsl/ir/expr.h"

namespace reknit::engine::prove {

/// The texts that say what ops compute. Several threads may share it.
class Meanings {
 public:
  enum class Source : std::uint8_t {
    Shipped,    // It says exactly which calls raise, and is tested against PyTorch for that.
    Own,        // A body in the user's files.
    Composite,  // A body of the prelude, which may cover only some calls and round in its own way.
  };

  struct Bodies {
    Source source = Source::Shipped;
    std::vector<const dsl::Definition*> definitions;  // A call takes the first that has a value.
  };

  /// They must outlive it.
  explicit Meanings(const std::deque<dsl::Definition>& own) : own_(own) {}

  /// Those of the first source that has any that say more than the types.
  Bodies of(const Op& op) const;
  /// The ops that have a shipped meaning.
  static std::vector<const Op*> shipped_ops();

 private:
  const std::deque<dsl::Definition>& own_;
};

}  // namespace reknit::engine::prove
