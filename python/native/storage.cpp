#include "python/native/storage.h"

#include <nanobind/ndarray.h>

#include "reknit/error.h"

namespace reknit::python {
namespace {

/// The engine runs without Python's lock, so every use of Python takes it.
class BorrowedStorage final : public engine::Blob {
 public:
  BorrowedStorage(std::size_t size, nb::callable load) : size_(size), load_(std::move(load)) {}
  BorrowedStorage(const BorrowedStorage&) = delete;
  BorrowedStorage& operator=(const BorrowedStorage&) = delete;
  ~BorrowedStorage() override {
    const nb::gil_scoped_acquire lock;
    load_.reset();
    bytes_ = {};
  }

  std::size_t size() const override { return size_; }

  std::span<const std::byte> bytes() const override {
    const nb::gil_scoped_acquire lock;
    if (!bytes_.is_valid()) {
      auto loaded = nb::cast<Bytes>(load_());
      // Another thread may have got there while this one was in Python.
      if (!bytes_.is_valid()) bytes_ = std::move(loaded);
    }
    if (bytes_.size() != size_) throw Error("a weight was resized while it was being read");
    return std::as_bytes(std::span(bytes_.data(), size_));
  }

  nb::object load() const { return load_(); }

 private:
  using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

  std::size_t size_;
  nb::callable load_;
  mutable Bytes bytes_;
};

}  // namespace

std::shared_ptr<const engine::Blob> borrow_storage(std::size_t size, nb::callable load) {
  return std::make_shared<BorrowedStorage>(size, std::move(load));
}

nb::object lend_storage(std::shared_ptr<const engine::Blob> blob) {
  if (const auto* borrowed = dynamic_cast<const BorrowedStorage*>(blob.get())) {
    return borrowed->load();
  }
  using Holder = std::shared_ptr<const engine::Blob>;
  const std::span<const std::byte> bytes = blob->bytes();
  const nb::capsule owner(new Holder(std::move(blob)),
                          [](void* holder) noexcept { delete static_cast<Holder*>(holder); });
  // PyTorch has no read-only tensors.
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  void* const data = const_cast<std::byte*>(bytes.data());
  return nb::ndarray<nb::pytorch, std::uint8_t>(data, {bytes.size()}, owner).cast();
}

}  // namespace reknit::python
