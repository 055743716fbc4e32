#pragma once

#include <string>
#include <vector>

#include <simdjson.h>

#include "engine/ops/op.h"

namespace reknit::probe {

/// One line of JSON as `encode` in tests/pytorch/op_calls.py writes it: an op's name, and an
/// argument for each of its parameters. Throws on a line that is malformed or does not fit its op.
class DecodedCall {
 public:
  DecodedCall(const std::string& line, engine::Types& types);

  const engine::Op& op() const { return *op_; }
  std::span<engine::Datum> arguments() { return arguments_; }
  engine::Arena& arena() { return arena_; }
  /// The JSON object of a tensor argument, which may hold more than its type. Values are numbered
  /// from 0 in the order in which they appear.
  simdjson::dom::element source(engine::ValueId value) const { return sources_.at(value.index()); }
  std::size_t value_count() const { return sources_.size(); }
  /// The whole line, which may hold more than the call.
  simdjson::dom::element json() const { return parser_.doc.root(); }
  /// Reads something else that is written as arguments are.
  engine::Datum decode(simdjson::dom::element json);

 private:
  engine::Datum decode_object(simdjson::dom::element json);
  engine::Datum decode_tensor(simdjson::dom::element json);
  engine::Size decode_size(simdjson::dom::element json);
  engine::Datum add_value(simdjson::dom::element json, const engine::Type* type);

  engine::Types& types_;
  simdjson::dom::parser parser_;
  engine::Arena arena_;
  const engine::Op* op_ = nullptr;
  std::vector<engine::Datum> arguments_;
  std::vector<simdjson::dom::element> sources_;
};

}  // namespace reknit::probe
