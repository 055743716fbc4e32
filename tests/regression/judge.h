#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "tests/regression/case_file.h"

namespace reknit::regression {

/// What running a case showed.
struct Verdict {
  /// The ending that the case should have.
  Ending ending;
  /// Everything that is wrong, a differing ending aside.
  std::vector<std::string> faults;
  /// The places of the guards that the case gives as the reasons for its misses.
  std::set<std::string> failed_guards;
  /// Whether the values of both graphs could be computed. After a lowering they need not be.
  enum class Values : std::uint8_t { Compared, Incomplete, Exempt } values = Values::Exempt;
};

Verdict judge(const Case& item);

/// The ending that a refresh writes. It differs from the case's only if nothing else is wrong, and
/// never replaces an error, a warning or the claim that nothing changes.
Ending refreshed_ending(const Case& item, const Verdict& verdict);

/// All lines of both texts, those of only one marked with `-` or `+`.
std::string difference(const std::string& expected, const std::string& found);

}  // namespace reknit::regression
