#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "reknit/diagnostic.h"

namespace reknit {

/// What one run did.
struct Report {
  /// Where the work of one rule or pass went.
  struct Profile {
    std::string name;
    std::string set;           // Empty for a pass.
    std::size_t attempts = 0;  // The nodes that it was tried at, once for each time.
    std::size_t matches = 0;   // Each is declined, or fires.
    std::map<std::string, std::size_t> declines;  // By reason.
    std::size_t firings = 0;
    double seconds = 0;
  };

  /// A match of one of your own rules that the gate did not let fire.
  struct Declined {
    std::string rule;
    std::string set;
    std::string node;  // The name of the call where the match starts, or else its op.
    std::string reason;
  };

  std::size_t nodes_before = 0;
  std::size_t nodes_after = 0;
  /// How often each rule and pass fired; those that did not are absent.
  std::map<std::string, std::size_t> fired;
  /// How many fewer bytes a call moves through ops that only copy. Dynamic sizes count as in the
  /// example inputs.
  std::int64_t copied_bytes_saved = 0;
  /// What was left undone and why, a sentence each.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  /// For each rule and pass that ran, in their order, if `Options::profile` asks for it.
  std::vector<Profile> profile;
  /// At the calls that are still there: up to 100 for each rule.
  std::vector<Declined> declined;
};

/// A rule set or a pass, as `reknit list` shows it.
struct Stage {
  struct Rule {
    std::string name;
    std::string description;
    bool enabled = false;
    std::string set;
    bool shipped = false;
    Location location;
    int phase = 0;
  };
  struct Option {
    std::string name;
    std::string description;
    std::string value;
  };

  std::string name;
  std::string description;
  bool enabled = false;     // For a set: whether any of its rules is.
  std::vector<Rule> rules;  // None in a pass.
  std::vector<Option> options;
};

}  // namespace reknit
