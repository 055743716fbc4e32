#include "engine/io/text/storage.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include <boost/algorithm/hex.hpp>
#include <fmt/ranges.h>

#include "engine/io/text/elements.h"
#include "engine/types/unsigned_scalar.h"

namespace reknit::engine::text {
namespace {

constexpr std::int64_t kMaxWrittenBytes = std::int64_t{1} << 30U;
constexpr std::size_t kMaxNestedRank = 8;
constexpr std::int64_t kMaxRepeated = 64;  // More equal elements are written as one number.

/// The bytes up to the end of the last element. Absent if that is not a number.
std::optional<std::int64_t> storage_needed(const Type& stored) {
  if (!stored.is_tensor() || !stored.is_static() || stored.layout != Layout::Strided)
    return std::nullopt;
  try {
    if (stored.numel() == 0) return 0;
    Size end = stored.offset + 1;
    for (std::size_t i = 0; i < stored.rank(); ++i)
      end += (stored.sizes[i] - 1) * stored.strides[i];
    return (end * element_size(stored.dtype)).value();
  } catch (const SizeError&) {
    return std::nullopt;
  }
}

/// Steps through a tensor in row-major order, and fills a storage as it goes.
class Filler {
 public:
  Filler(const Type& stored, std::int64_t bytes) : stored_(stored), bytes_(bytes) {}

  /// Of the next element, in bytes.
  std::int64_t position() const {
    std::int64_t place = stored_.offset.value();
    std::int64_t index = index_;
    for (std::size_t dim = stored_.rank(); dim-- > 0; index /= stored_.sizes[dim].value()) {
      place += index % stored_.sizes[dim].value() * stored_.strides[dim].value();
    }
    return place * element_size(stored_.dtype);
  }

  void put(Element element) {
    std::memcpy(&bytes_[position()], &element, element_size(stored_.dtype));
    ++index_;
  }

  DType dtype() const { return stored_.dtype; }
  std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  const Type& stored_;
  std::vector<std::byte> bytes_;
  std::int64_t index_ = 0;
};

/// A storage that repeats one element. It takes no memory until it is read.
class UniformBlob final : public Blob {
 public:
  UniformBlob(Element element, DType dtype, std::size_t size)
      : element_(element), width_(element_size(dtype)), size_(size) {}

  std::size_t size() const override { return size_; }
  std::span<const std::byte> bytes() const override {
    const std::scoped_lock lock(mutex_);
    if (bytes_.size() == size_) return bytes_;
    bytes_.resize(size_);
    std::memcpy(bytes_.data(), &element_, width_);
    for (std::size_t done = width_; done < size_; done *= 2) {
      std::memcpy(&bytes_[done], bytes_.data(), std::min(done, size_ - done));
    }
    return bytes_;
  }

 private:
  Element element_;
  std::size_t width_;
  std::size_t size_;
  mutable std::mutex mutex_;
  mutable std::vector<std::byte> bytes_;
};

Element read_element(const Expr& expr, DType dtype) {
  const std::optional<Datum> number = read_literal(expr);
  if (!number || !(number->is_number() || is_unsigned_scalar(*number)))
    throw Mistake(expr.span, "expected a number");
  const auto element = number->is_number() ? element_for(dtype, *number) : std::nullopt;
  if (!element) throw Mistake(expr.span, fmt::format("{} cannot hold this number", name_of(dtype)));
  return *element;
}

void read_rows(const Expr& expr, std::span<const Size> shape, Filler& filler) {
  if (shape.empty()) return filler.put(read_element(expr, filler.dtype()));
  if (!expr.is(Expr::Kind::List) || shape.front() != std::ssize(expr.children)) {
    throw Mistake(expr.span, fmt::format("expected a list of {} items", shape.front().value()));
  }
  for (const Expr& item : expr.children) read_rows(item, shape.subspan(1), filler);
}

/// Fills `copy` as a reader of the text would.
std::string print_rows(std::span<const std::byte> bytes, std::span<const Size> shape,
                       Filler& copy) {
  if (shape.empty()) {
    Element element = 0;
    std::memcpy(&element, &bytes[copy.position()], element_size(copy.dtype()));
    const Datum number = shortest_number(copy.dtype(), element);
    copy.put(element_for(copy.dtype(), number).value_or(0));
    return print_literal(number);
  }
  CommaList list;
  for (std::int64_t i = 0; i < shape.front().value(); ++i)
    list.add(print_rows(bytes, shape.subspan(1), copy));
  return list.in_brackets();
}

/// The one number that stands for all elements, if there is one.
std::optional<std::string> print_uniform(std::span<const std::byte> bytes, DType dtype) {
  const auto width = static_cast<std::size_t>(element_size(dtype));
  if (std::memcmp(bytes.data(), &bytes[width], bytes.size() - width) != 0) return std::nullopt;
  Element element = 0;
  std::memcpy(&element, bytes.data(), width);
  const Datum number = shortest_number(dtype, element);
  const std::optional<Element> read_back = element_for(dtype, number);
  if (!read_back || std::memcmp(&*read_back, &element, width) != 0) return std::nullopt;
  return print_literal(number);
}

}  // namespace

bool lies_within(const Type& stored, std::size_t bytes) {
  const std::optional<std::int64_t> needed = storage_needed(stored);
  return needed && std::cmp_less_equal(*needed, bytes);
}

std::shared_ptr<const Blob> read_elements(const Expr& elements, const Type& stored) {
  if (!is_ordinary(stored.dtype)) {
    throw Mistake(elements.span, fmt::format("the data of a {} tensor is written as `bytes=`",
                                             name_of(stored.dtype)));
  }
  const std::optional<std::int64_t> bytes = storage_needed(stored);
  if (!bytes || std::max(*bytes, stored.bytes().value()) > kMaxWrittenBytes) {
    throw Mistake(
        elements.span,
        "only a strided tensor with static sizes, of at most 1 GiB, can have its data written");
  }
  if (!elements.is(Expr::Kind::List)) {
    return std::make_shared<UniformBlob>(read_element(elements, stored.dtype), stored.dtype,
                                         *bytes);
  }
  Filler filler(stored, *bytes);
  const Size count = stored.numel();
  const bool is_flat = elements.children.empty() || !elements[0].is(Expr::Kind::List);
  read_rows(elements, is_flat ? std::span(&count, 1) : stored.sizes, filler);
  return std::make_shared<OwnedBlob>(filler.take());
}

std::optional<std::string> print_elements(const Blob& blob, const Type& stored) {
  const auto bytes = static_cast<std::int64_t>(blob.size());
  if (!is_ordinary(stored.dtype) || storage_needed(stored) != bytes || stored.bytes() != bytes ||
      bytes > kMaxWrittenBytes)
    return std::nullopt;
  const Size count = stored.numel();
  if (count.value() > kMaxRepeated) {
    if (auto number = print_uniform(blob.bytes(), stored.dtype)) return number;
  }
  const bool is_flat = count == 0 || stored.rank() > kMaxNestedRank;
  Filler copy(stored, bytes);
  std::string text = print_rows(blob.bytes(), is_flat ? std::span(&count, 1) : stored.sizes, copy);
  if (!std::ranges::equal(copy.take(), blob.bytes())) return std::nullopt;
  return text;
}

std::shared_ptr<const Blob> read_bytes(const Expr& digits) {
  const std::string& text = read_string(digits);
  std::vector<std::byte> bytes(text.size() / 2);
  try {
    boost::algorithm::unhex(text, reinterpret_cast<unsigned char*>(bytes.data()));
  } catch (const boost::algorithm::hex_decode_error&) {
    throw Mistake(digits.span, "expected two hexadecimal digits for each byte");
  }
  return std::make_shared<OwnedBlob>(std::move(bytes));
}

std::string print_bytes(const Blob& blob) {
  const std::span<const std::byte> bytes = blob.bytes();
  const std::span digits(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  return fmt::format("\"{:02x}\"", fmt::join(digits, ""));
}

}  // namespace reknit::engine::text
