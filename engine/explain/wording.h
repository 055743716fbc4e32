#pragma once

#include <string>
#include <vector>

#include "engine/io/text/text.h"
#include "engine/rewrite/rule_runner.h"

namespace reknit::engine {

/// Why an attempt to fire came to nothing, in words that outlast the attempt.
struct Obstacle {
  dsl::Place place;  // In the rule.
  std::string message;
  std::vector<std::string> details;
};

/// Words what a running rule sees, with the names that `printer` gives.
class Wording {
 public:
  Wording(const Program& program, NodePrinter& printer) : program_(program), printer_(printer) {}

  /// Long lists are cut short.
  std::string spell(const Datum& datum);
  std::string name(NodeId node);
  std::string statement(NodeId node);
  /// The statement after `label`, and the model's source line, as indented lines.
  std::string locate(std::string_view label, NodeId node);

  /// These two must be called while `runner` reports the miss or the decline.
  Obstacle word(const Miss& miss, RuleRunner& runner);
  Obstacle word(const Decline& decline, const dsl::Rule& rule, RuleRunner& runner);

 private:
  class Inquiry;

  std::string wrong_op(const Miss& miss);
  std::string wrong_argument(const Miss& miss);
  std::string users(const Datum& values);

  const Program& program_;
  NodePrinter& printer_;
};

/// "`a`, `b` or `c`", for the distinct names of some ops.
std::string alternatives_of(std::span<const Op* const> ops, bool with_overloads);

/// "a, b, c and 4 more", where `names` are the first of `total`.
std::string first_of(std::span<const std::string> names, std::size_t total);

/// How many items of a list are worth naming.
inline constexpr std::size_t kMostNamed = 8;

}  // namespace reknit::engine
