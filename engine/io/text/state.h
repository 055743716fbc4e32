#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "engine/graph/program.h"
#include "engine/io/text/literals.h"

// What follows the `=` of an input that the program holds: `parameter("fc.weight", [1.0, 2.0])`.

namespace reknit::engine::text {

/// Absent unless `expr` calls `parameter`, `buffer`, `transient_buffer` or `constant`.
std::optional<State::Kind> state_kind(const Expr& expr);

/// `state` comes with its kind, and with the path that it has unless `call` gives one. `evaluate`
/// looks up the input that `tied=` names.
State read_state(State state, const Expr& call, const Type& type, const dsl::Source& source,
                 Program& program, const std::function<Datum(const Expr&)>& evaluate);

/// Of the inputs that share a storage, the first that is printed shows the data and the others
/// name it.
class StatePrinter {
 public:
  explicit StatePrinter(std::size_t max_elements) : max_elements_(max_elements) {}

  std::string print(const State& state, const Type& type, std::string_view name);

 private:
  struct Owner {
    std::string name;
    bool shows_data = false;
  };

  std::size_t max_elements_;
  std::unordered_map<const Blob*, Owner> owners_;
};

}  // namespace reknit::engine::text
