#include "engine/eval/cuda/transfers.h"

#include <algorithm>
#include <cstring>

#include "engine/eval/cpu/parallel.h"
#include "engine/eval/cuda/status.h"

namespace reknit::engine::eval {
namespace {

constexpr std::size_t kChunk = std::size_t{16} << 20U;
constexpr std::size_t kLeastStaged = std::size_t{4} << 20U;

template <class Byte>
std::span<Byte> chunk_at(std::span<Byte> bytes, std::size_t offset) {
  return bytes.subspan(offset, std::min(kChunk, bytes.size() - offset));
}

void copy_on_all_cores(std::byte* to, std::span<const std::byte> from) {
  constexpr std::int64_t kBytesPerUnitOfWork = 8;
  parallel_for(0, std::ssize(from), std::ssize(from) / kBytesPerUnitOfWork,
               [&](std::int64_t begin, std::int64_t end) {
                 std::memcpy(to + begin, from.data() + begin, end - begin);
               });
}

void start_copy(std::byte* to, std::span<const std::byte> from, cudaMemcpyKind direction) {
  check_status(cudaMemcpyAsync(to, from.data(), from.size(), direction), "cudaMemcpyAsync");
}

void wait_for_gpu() { check_status(cudaStreamSynchronize(nullptr), "waiting for the GPU"); }

}  // namespace

/// Every result has been checked by now, so a failure here can harm none.
void Transfers::Unpin::operator()(std::byte* memory) const { cudaFreeHost(memory); }

bool Transfers::is_staged(std::size_t size) {
  if (size < kLeastStaged) return false;
  if (buffers_) return true;
  void* memory = nullptr;
  const cudaError_t status = cudaMallocHost(&memory, 2 * kChunk);
  if (is_out_of_memory(status)) return false;
  check_status(status, "cudaMallocHost");
  buffers_.reset(static_cast<std::byte*>(memory));
  return true;
}

std::byte* Transfers::buffer_for(std::size_t offset) const {
  return buffers_.get() + (offset % (2 * kChunk));
}

void Transfers::upload(std::byte* to, std::span<const std::byte> from) {
  if (!is_staged(from.size())) {
    return check_status(cudaMemcpy(to, from.data(), from.size(), cudaMemcpyHostToDevice),
                        "cudaMemcpy");
  }
  for (std::size_t offset = 0; offset < from.size(); offset += kChunk) {
    const std::span chunk = chunk_at(from, offset);
    copy_on_all_cores(buffer_for(offset), chunk);
    wait_for_gpu();  // Frees the other buffer.
    start_copy(to + offset, {buffer_for(offset), chunk.size()}, cudaMemcpyHostToDevice);
  }
  wait_for_gpu();
}

void Transfers::download(std::span<std::byte> to, const std::byte* from) {
  if (!is_staged(to.size())) {
    return check_status(cudaMemcpy(to.data(), from, to.size(), cudaMemcpyDeviceToHost),
                        "cudaMemcpy");
  }
  const auto fetch = [&](std::size_t offset) {
    start_copy(buffer_for(offset), {from + offset, chunk_at(to, offset).size()},
               cudaMemcpyDeviceToHost);
  };
  fetch(0);
  for (std::size_t offset = 0; offset < to.size(); offset += kChunk) {
    wait_for_gpu();
    if (offset + kChunk < to.size()) fetch(offset + kChunk);
    copy_on_all_cores(to.data() + offset, {buffer_for(offset), chunk_at(to, offset).size()});
  }
}

}  // namespace reknit::engine::eval
