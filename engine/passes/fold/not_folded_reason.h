#pragma once

#include <cstdint>

namespace reknit::engine {

/// Why a node stays in the program that runs at each call.
enum class NotFoldedReason : std::uint8_t {
  Varies,  // It reads a value that is not constant.
  None,
  // It cannot be computed ahead of time.
  Effect,
  Subgraph,
  Loop,
  Autocast,
  Written,
  Lowered,
  Skipped,
  LastBit,
  NoKernel,
  Failed,
  // It can, but a stored tensor could not take its place.
  Unused,
  NoStaticTensor,
  Output,
  Observed,
  ReadBetweenWrites,
  SharesTemporary,
  OwnDtype,
  Layout,
  Transpose,
  TooLarge,
  Tied,
};

}  // namespace reknit::engine
