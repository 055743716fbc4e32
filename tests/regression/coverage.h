#pragma once

#include <set>
#include <string>
#include <vector>

#include "dsl/sema/library.h"
#include "tests/regression/judge.h"

namespace reknit::regression {

/// Which rules the cases show firing, and which guards they show failing.
class Coverage {
 public:
  /// Counts only what the case claims, and nothing of a case with a fault.
  void add(const Case& item, const Verdict& verdict);

  /// One line for each rule that never fires, and for each guard without a near miss.
  std::vector<std::string> gaps(const dsl::Library& library) const;

 private:
  std::set<std::string> fired_;
  std::set<std::string> failed_guards_;
};

}  // namespace reknit::regression
