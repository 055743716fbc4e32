// What `opt` says of a run, to people and to programs.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reknit/reknit.h"

namespace reknit::cli {

struct Seconds {
  double rules = 0;
  double read = 0;
  double rewrite = 0;
  double write = 0;
};

std::string to_json(const Report& report, const Seconds& seconds);
std::string summary(const Report& report, const std::filesystem::path& output);
/// A table, with the slowest first.
std::string profile_table(const Report& report);

/// One for each rule of the user's that was declined and never fired.
std::vector<std::string> idle_rule_warnings(const Report& report);

}  // namespace reknit::cli
