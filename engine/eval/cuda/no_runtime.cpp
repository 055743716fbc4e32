#include "engine/eval/cuda/gpu.h"
#include "reknit/error.h"

namespace reknit::engine::eval {

std::unique_ptr<Gpu> open_gpu() { throw Error("cannot use CUDA: reknit was built without it"); }

}  // namespace reknit::engine::eval
