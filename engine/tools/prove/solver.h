#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <sys/types.h>

#include "engine/tools/prove/smt.h"
#include "engine/types/datum.h"

namespace reknit::engine::prove {

/// A z3 process. Its effort is limited in its own steps, so an answer does not depend on the load
/// of the machine. Throws Error if z3 cannot be run.
class Solver {
 public:
  enum class Answer : std::uint8_t { Unsatisfiable, Satisfiable, Unknown };

  /// `program` is sought on the PATH.
  explicit Solver(const std::string& program);
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  Answer check(const TermList& formulas, Encoding encoding);
  bool refutes(const TermList& formulas, Encoding encoding) {
    return check(formulas, encoding) == Answer::Unsatisfiable;
  }
  /// The values of some terms where all the formulas hold: Bools, Ints and Floats, and None for an
  /// Element.
  std::optional<std::vector<Datum>> model(const TermList& formulas, const TermList& wanted);

 private:
  std::string ask(const std::string& commands);
  Answer open(const Query& query);
  Datum value_of(const std::string& name, Sort sort);

  pid_t process_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, &std::fclose};
  std::unordered_map<std::string, Answer> answers_;
};

}  // namespace reknit::engine::prove
