#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "engine/eval/memory.h"
#include "engine/eval/task.h"

namespace reknit::engine::eval {

/// Where memory lives and tasks run. Calls take effect in order.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Memory allocate(std::size_t size) = 0;
  /// The result may be the blob's own bytes, so it must not be written.
  virtual Memory upload(const std::shared_ptr<const Blob>& blob) = 0;
  /// The result may be the same memory, so that must not be written again.
  virtual std::shared_ptr<const Blob> download(Memory memory, std::size_t size) = 0;
  virtual void read(const std::byte* from, std::span<std::byte> to) = 0;

  /// The task has at least one lane.
  virtual void run(const Task& task) = 0;
  virtual void multiply(const Product& product) = 0;
};

}  // namespace reknit::engine::eval
