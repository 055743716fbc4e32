#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "python/native/mirror.h"

namespace reknit::python {

/// A call as FX spells it. An argument may be an FX node that `Mirror::values` holds, a ValueId or
/// a BlockId.
struct FxCall {
  nb::handle source;  // The FX node.
  nb::tuple args;
  nb::dict kwargs;
  nb::handle value;  // What the node records as its result; Ellipsis if that is to be inferred.
};

/// The ops that a call may be, likeliest first.
struct Candidates {
  std::vector<const engine::Op*> ops;
  /// They were found by name alone, so inference must not contradict the recorded result.
  bool guessed = false;
};

/// What a pure call that no rule can name does with memory.
enum class Seal : std::uint8_t {
  Fresh,     // Its results have memory of their own.
  View,      // A result may share memory with an operand or another result.
  Observer,  // It may also reach beyond its operands' elements, as `as_strided` does.
};

/// Adds FX nodes to a mirror. Those that add a call return its results.
class Reader {
 public:
  explicit Reader(Mirror& mirror) : mirror_(mirror), graph_(mirror.program.graph) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() = default;

  engine::ValueId add_input(engine::BlockId block, std::string_view name, nb::handle value);
  /// Makes an input state. `tensor` says how it lies in the blob, and is None if it cannot be read.
  void set_state(engine::ValueId input, engine::State::Kind kind, std::string path,
                 std::shared_ptr<const engine::Blob> blob, nb::handle tensor);

  /// Adds the call as the first candidate that it fits; None if it fits none. With `moves_only`,
  /// only an op that views or copies fits.
  nb::object add_call(engine::BlockId block, const Candidates& candidates, const FxCall& call,
                      bool moves_only);
  /// Adds a call of which no more is known than that it is pure, and what it does with memory.
  nb::object add_sealed(engine::BlockId block, const FxCall& call, Seal seal);
  /// Adds a call of which nothing is known.
  nb::object add_opaque(engine::BlockId block, std::string_view target, const FxCall& call);

  void set_outputs(engine::BlockId block, const nb::list& outputs);
  void set_tags(engine::ValueId value, const nb::dict& tags);

 private:
  engine::Datum read_argument(nb::handle argument);
  engine::Datum read_list(nb::handle sequence);
  engine::Datum read_results_of(nb::handle node);
  engine::Datum read_value(engine::ValueId value);
  void read_call(const FxCall& call);
  bool bind(const engine::Op& op);
  bool results_fit(const engine::Op& op, bool guessed);
  nb::object append(engine::BlockId block, const engine::Op& op, nb::handle source);

  Mirror& mirror_;
  engine::Graph& graph_;
  nb::object node_class_ = nb::module_::import_("torch.fx").attr("Node");

  // The call that is being read.
  engine::Arena scratch_;
  std::vector<engine::Datum> given_;  // Positional arguments, then those of `keywords_`.
  std::vector<std::string_view> keywords_;
  std::vector<engine::Datum> bound_;
  std::vector<const engine::Type*> results_;
  std::vector<const engine::Type*> inferred_;
  bool many_ = false;
  bool infers_ = false;
  bool foreign_ = false;  // An argument is, or holds, something that no known op can take.
};

}  // namespace reknit::python
