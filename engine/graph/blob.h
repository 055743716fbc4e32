#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace reknit::engine {

/// The bytes of one stored tensor storage. Tied weights share a blob.
class Blob {
 public:
  Blob() = default;
  Blob(const Blob&) = delete;
  Blob& operator=(const Blob&) = delete;
  virtual ~Blob() = default;

  /// Known without reading.
  virtual std::size_t size() const = 0;
  /// Brings the bytes in on first use, at any alignment. Throws Error if they are damaged.
  virtual std::span<const std::byte> bytes() const = 0;
};

class OwnedBlob final : public Blob {
 public:
  explicit OwnedBlob(std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {}

  std::size_t size() const override { return bytes_.size(); }
  std::span<const std::byte> bytes() const override { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace reknit::engine
