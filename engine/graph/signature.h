#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/graph/blob.h"
#include "engine/graph/graph.h"

namespace reknit::engine {

/// An input of the main graph that the program itself holds.
struct State {
  enum class Kind : std::uint8_t { Parameter, Buffer, TransientBuffer, Constant };

  Kind kind = Kind::Constant;
  std::string path;                  // Its qualified name in the module: `layers.0.weight`.
  std::shared_ptr<const Blob> blob;  // Null if nothing is stored.
  const Type* stored = nullptr;  // How the tensor lies in the blob; null if that cannot be read.

  bool is_in_state_dict() const { return kind == Kind::Parameter || kind == Kind::Buffer; }
};

/// What an output of the main graph is for.
struct Output {
  enum class Kind : std::uint8_t { User, Mutation, Token, Gradient, Other };

  Kind kind = Kind::User;
  ValueId mutated;  // The input that a Mutation is copied into after the call.
  OriginId origin;
};

/// What the inputs and outputs of the main graph mean.
struct Signature {
  std::unordered_map<ValueId, State> state;  // The other inputs are the caller's.
  std::vector<Output> outputs;

  /// Each effect token is an output and an input, and PyTorch wants them first.
  std::size_t token_count() const {
    const auto is_token = [](const Output& output) { return output.kind == Output::Kind::Token; };
    return std::ranges::find_if_not(outputs, is_token) - outputs.begin();
  }
  /// Whether it returns the gradient of a parameter.
  bool is_for_training() const {
    return std::ranges::count(outputs, Output::Kind::Gradient, &Output::kind) != 0;
  }
};

}  // namespace reknit::engine
