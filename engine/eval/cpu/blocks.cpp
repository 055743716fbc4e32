#include "engine/eval/cpu/blocks.h"

#include <algorithm>

// The loader picks the clone that the processor can run. Templates cannot be cloned, so each is
// flattened into a plain function.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define REKNIT_CLONED [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define REKNIT_CLONED
#endif

namespace reknit::engine::eval {
namespace {

template <class T>
void load_any(const Run run, T* __restrict to) {
  if (run.stride == 0) {
    std::fill_n(to, run.count, run.operand.load<T>(run.place));
  } else if (run.operand.data == nullptr) {
    for (std::int64_t i = 0; i < run.count; ++i) to[i] = convert<T>(run.place + (i * run.stride));
  } else {
    with_storage(run.operand.dtype, [&](auto stored) {
      const auto* from = reinterpret_cast<const decltype(stored)*>(run.operand.data) + run.place;
      if (run.stride == 1) {
        for (std::int64_t i = 0; i < run.count; ++i) to[i] = convert<T>(from[i]);
      } else {
        for (std::int64_t i = 0; i < run.count; ++i) to[i] = convert<T>(from[i * run.stride]);
      }
    });
  }
}

template <class T>
void store_any(const Run run, const T* __restrict from) {
  with_storage(run.operand.dtype, [&](auto stored) {
    using Stored = decltype(stored);
    Stored* to = reinterpret_cast<Stored*>(run.operand.data) + run.place;
    if (run.stride == 1) {
      for (std::int64_t i = 0; i < run.count; ++i) to[i] = convert<Stored>(from[i]);
    } else {
      for (std::int64_t i = 0; i < run.count; ++i) to[i * run.stride] = convert<Stored>(from[i]);
    }
  });
}

template <Function kFunction, class T>
void compute_each(const BlockOperands<T> block) {
#pragma omp simd
  for (std::int64_t i = 0; i < block.count; ++i) {
    block.out[i] = compute_simple(kFunction, block.a[i], block.b[i], block.c[i]);
  }
}

template <class T>
[[gnu::noinline]] void compute_one_by_one(Function function, const BlockOperands<T> block) {
  for (std::int64_t i = 0; i < block.count; ++i) {
    block.out[i] = compute_hard(function, block.a[i], block.b[i]);
  }
}

template <class T, int... kCodes>
void compute_any(Function function, const BlockOperands<T>& block,
                 std::integer_sequence<int, kCodes...> /*codes*/) {
  const int code = static_cast<int>(function);
  const bool is_simple =
      ((code == kCodes && (compute_each<static_cast<Function>(kCodes)>(block), true)) || ...);
  if (!is_simple) compute_one_by_one(function, block);
}

constexpr std::make_integer_sequence<int, kSimpleFunctions> kSimpleCodes;

}  // namespace

REKNIT_CLONED void load_block(const Run& run, std::int64_t* to) { load_any(run, to); }
REKNIT_CLONED void load_block(const Run& run, float* to) { load_any(run, to); }
REKNIT_CLONED void load_block(const Run& run, double* to) { load_any(run, to); }

REKNIT_CLONED void store_block(const Run& run, const std::int64_t* from) { store_any(run, from); }
REKNIT_CLONED void store_block(const Run& run, const float* from) { store_any(run, from); }
REKNIT_CLONED void store_block(const Run& run, const double* from) { store_any(run, from); }

REKNIT_CLONED void compute_block(Function function, const BlockOperands<std::int64_t>& block) {
  compute_any(function, block, kSimpleCodes);
}
REKNIT_CLONED void compute_block(Function function, const BlockOperands<float>& block) {
  compute_any(function, block, kSimpleCodes);
}
REKNIT_CLONED void compute_block(Function function, const BlockOperands<double>& block) {
  compute_any(function, block, kSimpleCodes);
}

}  // namespace reknit::engine::eval
