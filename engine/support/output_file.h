#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "engine/support/mapped_file.h"

namespace reknit::engine {

/// A file that is written beside its target and takes the target's place on `commit`. Until then,
/// whatever happens to the process, the target stays as it was. A device or a pipe is written
/// directly. Every failure is an Error with the path and the cause.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Like `write`, but a long part of `source` is copied by the kernel and never brought in.
  void copy(const MappedFile& source, std::string_view bytes);
  std::uint64_t size() const { return size_; }
  void commit();

 private:
  void open_beside();
  void flush();
  void write_through(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;       // As the user gave it.
  std::filesystem::path target_;     // With links followed; empty when writing directly.
  std::filesystem::path temporary_;  // Empty while the file has no name.
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
  std::string buffer_;
};

/// The bytes that all OutputFiles have taken so far, for a progress bar on another thread.
std::uint64_t bytes_written();

/// Replaces a file with `text`, through an OutputFile.
void write_file(const std::filesystem::path& path, std::string_view text);

}  // namespace reknit::engine
