#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/io/zip/format.h"
#include "engine/support/mapped_file.h"
#include "reknit/sink.h"

namespace reknit::engine::zip {

/// What an archive says of an entry ahead of its data.
struct Header {
  std::string_view name;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  bool deflated = false;
};

/// Writes an archive front to back, with every entry's data on a 64-byte boundary so that it can be
/// mapped. Its bytes depend on nothing but the entries.
class Writer {
 public:
  explicit Writer(Sink& sink) : sink_(&sink) {}

  void add(std::string_view name, std::string_view content) { add(name, std::span(&content, 1)); }
  /// The content is the pieces, one after the other.
  void add(std::string_view name, std::span<const std::string_view> pieces);
  /// Takes over an entry of another archive as it lies there, unread and with its CRC.
  void copy(std::string_view name, const Entry& entry, const MappedFile& source);
  /// Writes the directory.
  void finish();

 private:
  void begin(const Header& entry);
  void write(std::string_view bytes);

  Sink* sink_;
  std::uint64_t size_ = 0;
  std::string directory_;
  std::uint64_t count_ = 0;
};

}  // namespace reknit::engine::zip
