#pragma once

#include <cstdint>

#include "engine/graph/program.h"

namespace reknit::engine {

/// What a program's caller, or its runtime, sees to. Each includes those before it.
enum class Guarantee : std::uint8_t {
  InputSizes,    // As `torch.export` checks them.
  InputDtypes,   // As a traced module that is specialised to its examples does.
  InputStrides,  // As Dynamo guards them.
  AllStrides,    // As ExecuTorch plans them.
};

/// Makes the types that PyTorch recorded in a trace say only what is true of every call.
///
/// A record shows one run, with sizes of at least 2, on fake tensors. Each call is inferred again:
/// a size that inference gives otherwise is corrected, and a size, a rank, a dtype or strides that
/// it cannot confirm become unsure. The calls must have been appended as spelled, and are
/// normalized here.
void audit(Program& program, Guarantee guarantee);

/// Pins the asserts on a dtype that follows from a user input's. The recorded types prove them, but
/// only because nothing else rejects an input of another dtype. Pins too the calls that are there
/// to convert such an input, or to follow a module that is converted.
void pin_input_checks(Program& program);

}  // namespace reknit::engine
