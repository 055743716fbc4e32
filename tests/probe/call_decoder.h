#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "engine/ops/op.h"

namespace reknit::probe {

// Not simdjson, which is a shared library: gpu_check must run where none is installed.
using Json = nlohmann::json;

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
  const Json& source(engine::ValueId value) const { return *sources_.at(value.index()); }
  /// The whole line, which may hold more than the call.
  const Json& json() const { return json_; }
  /// Reads something else that is written as arguments are.
  engine::Datum decode(const Json& json);

 private:
  engine::Datum decode_object(const Json& json);
  engine::Datum decode_tensor(const Json& json);
  engine::Size decode_size(const Json& json);
  engine::Datum add_value(const Json& json, const engine::Type* type);

  engine::Types& types_;
  Json json_;
  engine::Arena arena_;
  const engine::Op* op_;
  std::vector<engine::Datum> arguments_;
  std::vector<const Json*> sources_;
};

}  // namespace reknit::probe
