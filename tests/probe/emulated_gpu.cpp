#include "tests/probe/emulated_gpu.h"

#include <algorithm>
#include <stdexcept>

namespace reknit::probe {
namespace {

using engine::eval::ColumnMajorProduct;

template <class T>
void multiply_by_definition(const ColumnMajorProduct& p) {
  const T* a = reinterpret_cast<const T*>(p.a);
  const T* b = reinterpret_cast<const T*>(p.b);
  T* c = reinterpret_cast<T*>(p.c);
  for (std::int64_t matrix = 0; matrix < p.batch; ++matrix, a += p.m * p.k) {
    for (std::int64_t column = 0; column < p.n; ++column, b += p.k, c += p.m) {
      std::fill_n(c, p.m, 0);
      for (std::int64_t i = 0; i < p.k; ++i) {
        for (std::int64_t row = 0; row < p.m; ++row) c[row] += a[(i * p.m) + row] * b[i];
      }
    }
  }
}

}  // namespace

std::byte* EmulatedGpu::reserve(std::size_t size) {
  if (size > capacity_ - counters_.reserved_bytes) return nullptr;
  ++counters_.reservations;
  counters_.reserved_bytes += size;
  auto bytes = std::make_unique_for_overwrite<std::byte[]>(size);
  std::byte* start = bytes.get();
  reservations_.emplace(start, Reservation{std::move(bytes), size});
  return start;
}

void EmulatedGpu::release(std::byte* memory) noexcept {
  counters_.reserved_bytes -= reservations_.extract(memory).mapped().size;
}

void EmulatedGpu::upload(std::byte* to, std::span<const std::byte> from) {
  check_on_device(to, from.size());
  counters_.uploaded_bytes += from.size();
  std::ranges::copy(from, to);
}

void EmulatedGpu::download(std::span<std::byte> to, const std::byte* from) {
  check_on_device(from, to.size());
  counters_.downloaded_bytes += to.size();
  std::copy_n(from, to.size(), to.begin());
}

void EmulatedGpu::launch(const engine::eval::Task& task, engine::eval::Geometry geometry) {
  if (geometry.blocks < 1 || geometry.threads > 1024) throw std::logic_error("a launch is invalid");
  for (const engine::eval::Operand& operand : task.operands) {
    if (operand.data != nullptr) check_on_device(operand.data, 0);
  }
  ++counters_.launches;
  // Backwards, because no result may depend on the order of threads.
  engine::eval::with_domain(task.domain, [&](auto zero) {
    for (int block = geometry.blocks - 1; block >= 0; --block) {
      for (int thread = geometry.threads - 1; thread >= 0; --thread) {
        engine::eval::run_thread<decltype(zero)>(task, geometry, block, thread);
      }
    }
  });
}

void EmulatedGpu::multiply(const ColumnMajorProduct& product) {
  const std::int64_t width = element_size(product.dtype) * product.batch;
  check_on_device(product.a, product.m * product.k * width);
  check_on_device(product.b, product.k * product.n * width);
  check_on_device(product.c, product.m * product.n * width);
  ++counters_.products;
  if (product.dtype == engine::DType::Float32) {
    multiply_by_definition<float>(product);
  } else {
    multiply_by_definition<double>(product);
  }
}

void EmulatedGpu::check_on_device(const std::byte* start, std::size_t size) const {
  if (auto next = reservations_.upper_bound(start); next != reservations_.begin()) {
    const auto& [first, reservation] = *--next;
    if (std::less_equal()(start + size, first + reservation.size)) return;
  }
  throw std::logic_error("an address is not on the device");
}

}  // namespace reknit::probe
