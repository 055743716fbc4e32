#pragma once

#include <array>
#include <string_view>

#include "engine/graph/program.h"

namespace reknit::engine::pt2 {

/// How a signature speaks of one kind of state.
struct StateSpec {
  State::Kind kind;
  std::string_view input;
  std::string_view path_key;
  std::string_view mutation;
};

/// In the order of `State::Kind`.
constexpr std::array<StateSpec, 4> kStateSpecs = {{
    {State::Kind::Parameter, "parameter", "parameter_name", "parameter_mutation"},
    {State::Kind::Buffer, "buffer", "buffer_name", "buffer_mutation"},
    {State::Kind::TransientBuffer, "buffer", "buffer_name", "buffer_mutation"},
    {State::Kind::Constant, "tensor_constant", "tensor_constant_name", ""},
}};

constexpr const StateSpec& spec_of(State::Kind kind) {
  return kStateSpecs[static_cast<std::size_t>(kind)];
}

}  // namespace reknit::engine::pt2
