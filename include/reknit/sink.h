#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace reknit {

enum class Format : std::uint8_t { Archive, Text };

/// Where the bytes of a program go, from the first to the last.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// What messages call it.
  virtual std::string name() const = 0;
  virtual void write(std::string_view bytes) = 0;
  /// For bytes that also lie at `offset` of an open file, and so can be copied without being read.
  virtual void copy(std::string_view bytes, int /*descriptor*/, std::int64_t /*offset*/) {
    write(bytes);
  }
};

}  // namespace reknit
