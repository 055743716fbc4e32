#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "reknit/diagnostic.h"
#include "reknit/graph.h"
#include "reknit/report.h"

// What the tools for rule authors take and give.

namespace reknit {

/// One edit of a program.
struct Firing {
  std::string name;       // Of the rule or pass.
  std::size_t count = 0;  // Many if a rule fires along one list; none if a pass only clears up.
  std::vector<Node> removed;
  std::vector<Node> added;
  std::string text;  // As `--trace` prints it.
};

/// Is called after each edit, with the program as that left it.
using Listener = std::function<void(const Firing& firing)>;

/// A place where a rule's pattern and conditions hold.
struct Match {
  struct Binding {
    std::string name;
    std::string value;  // As graph text, with a tensor's type.
  };

  std::string rule;
  Node node;              // Where the match starts,
  std::string statement;  // as graph text.
  std::vector<Binding> bindings;
};

/// As `reknit match` prints them.
std::string to_string(const std::vector<Match>& matches);

struct Explanation {
  /// How often the rule fired; or 1 if the node was removed.
  std::size_t firings = 0;
  /// Where the attempts that came nearest fell short, in the rules' text, and why.
  std::vector<Diagnostic> misses;
  std::string text;  // As `reknit explain` prints it.
};

/// How far the search for a counterexample goes. A guard that names a greater rank or size gets it.
struct Bounds {
  std::uint64_t seed = 0;
  /// Graphs for each rule; a large one counts as several. 0 goes by the size of the rule's pattern.
  std::size_t tries = 0;
  std::size_t max_rank = 4;
  std::int64_t max_size = 8;
};

struct Verdict {
  enum class Kind : std::uint8_t { Passed, Unchecked, Wrong };

  Kind kind = Kind::Passed;
  std::string text;            // What was tried, why nothing could be, or what is wrong.
  std::string counterexample;  // As a regression case, if there is one.
  std::vector<std::string> warnings;
  std::size_t instances = 0;  // That were compared.
};

/// As `reknit check` prints it.
std::string to_string(const Stage::Rule& rule, const Verdict& verdict);

/// How far a proof reaches. Sizes, offsets and values have no bound.
struct ProofBounds {
  /// Of each tensor that the pattern matches.
  std::size_t max_rank = 3;
  /// Of each list of tensors, or run within one. A stretch beside a run has one fewer.
  std::size_t max_pieces = 2;
  /// The program z3, by its path or by its name on the PATH.
  std::string solver = "z3";
};

struct Proof {
  enum class Kind : std::uint8_t { Proved, Unproved, Wrong };

  Kind kind = Kind::Proved;
  std::string text;            // Its bounds and axioms, why there is none, or what is wrong.
  std::string counterexample;  // As a regression case, if there is one.
  std::vector<std::string> axioms;
};

/// Is called for each rule in turn, on the thread that has asked for the proofs.
using ProofListener = std::function<void(const Stage::Rule& rule, const Proof& proof)>;

/// As `reknit prove` prints it.
std::string to_string(const Stage::Rule& rule, const Proof& proof);

/// Speaks the Language Server Protocol on two file descriptors, as `reknit lsp` does, and ends
/// the process at once when the client says `exit` or goes away, with the protocol's status.
[[noreturn]] void serve_language(int input, int output);

/// Rules or graph text as `reknit fmt` leaves them. Throws Error, calling it `name`, if it does not
/// parse.
std::string format_text(std::string text, std::string name = "<text>");

}  // namespace reknit
