#pragma once

#include <cstdint>

#include "engine/eval/task.h"

// The vectorised inner loops. Converting a block of each operand to the task's domain first keeps
// their number at dtypes plus functions, rather than dtypes times functions.

namespace reknit::engine::eval {

/// Elements of one operand, an equal distance apart.
struct Run {
  Operand operand;
  std::int64_t place = 0;
  std::int64_t stride = 0;
  std::int64_t count = 0;
};

void load_block(const Run& run, std::int64_t* to);
void load_block(const Run& run, float* to);
void load_block(const Run& run, double* to);

void store_block(const Run& run, const std::int64_t* from);
void store_block(const Run& run, const float* from);
void store_block(const Run& run, const double* from);

/// `out` may be one of the others. Those that the function ignores must still be readable.
template <class T>
struct BlockOperands {
  T* out;
  const T* a;
  const T* b;
  const T* c;
  std::int64_t count;
};

void compute_block(Function function, const BlockOperands<std::int64_t>& block);
void compute_block(Function function, const BlockOperands<float>& block);
void compute_block(Function function, const BlockOperands<double>& block);

}  // namespace reknit::engine::eval
