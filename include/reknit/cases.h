#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "reknit/diagnostic.h"
#include "reknit/options.h"

// Regression cases: `.cases` files, as `reknit test` runs them.

namespace reknit {

/// Set members by name: more may be added.
struct TestOptions {
  /// Writes the endings first, of the cases in which nothing else is wrong.
  bool refresh = false;
  /// Looks for rules that fire in no case, and guards that have no near miss.
  bool coverage = false;
  /// Globs for the names of the cases to run. Without any, all run.
  std::vector<std::string> filters;
  std::map<std::string, HostFunction> functions;
};

struct CaseResult {
  /// A case is broken if its rules or its graph do not load, and it does not expect that.
  enum class Kind : std::uint8_t { Passed, Failed, Broken };

  Kind kind = Kind::Passed;
  std::string name;  // Empty for a file that is missing or does not parse.
  Location location;
  bool refreshed = false;
  /// Why some values were not compared; empty if all were.
  std::string uncompared;
  std::string text;  // As the command prints it: the place, what is wrong and a diff.
  double seconds = 0;
};

struct TestReport {
  std::vector<CaseResult> cases;
  /// What coverage lacks, if it was asked for.
  std::vector<Diagnostic> gaps;
  bool has_coverage = false;

  std::size_t count(CaseResult::Kind kind) const;
  /// The gaps and the totals, which the command prints after the cases.
  std::string summary() const;
  /// As JUnit XML.
  std::string junit() const;
};

/// Hears of each result, with the share of the files that are done.
using CaseListener = std::function<void(const CaseResult& result, double progress)>;

/// Runs files, and the `.cases` files under directories. Throws Error if the filters leave no case,
/// or a refresh cannot be written.
TestReport run_cases(const std::vector<std::filesystem::path>& paths,
                     const TestOptions& options = {}, const CaseListener& listener = {});

/// Adds cases, as `Optimizer::cut_cases` and `check` give them, to a file that may exist. Returns
/// how many it did not have yet.
std::size_t add_cases(const std::filesystem::path& file, const std::vector<std::string>& cases);

}  // namespace reknit
