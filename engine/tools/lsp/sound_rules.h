#pragma once

#include <set>
#include <span>
#include <string>

#include "dsl/sema/library.h"

namespace reknit::engine::lsp {

/// The rules of a file in which nothing was found, so that a keystroke has only its own rule
/// checked.
class SoundRules {
 public:
  /// For the load of a new version. It forgets all if anything but rules has changed.
  dsl::RuleFilter filter();
  /// Notes what that load has shown, given where the file has findings.
  void update(const dsl::Module& module, std::span<const dsl::Span> findings);

 private:
  std::string context_;  // All that a rule can refer to.
  std::set<std::string, std::less<>> texts_;
};

}  // namespace reknit::engine::lsp
