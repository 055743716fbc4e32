#pragma once

namespace reknit::probe {

/// Prints the time that folding takes on the GPU and on the CPU, for one large call of each kind of
/// kernel. Returns whether the results agree.
bool time_folding();

}  // namespace reknit::probe
