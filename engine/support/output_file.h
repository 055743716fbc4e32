#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <sys/stat.h>

#include "engine/support/input_file.h"
#include "reknit/sink.h"

namespace reknit::engine {

/// A file that is written beside its target and takes the target's place on `commit`, with its
/// owner, group and mode. Until then, whatever happens to the process, the target stays as it was.
/// A *stream* is written directly: a device, a pipe, or an open descriptor such as `/dev/stdout`.
/// Every failure is an Error with the path and the cause.
class OutputFile final : public Sink {
 public:
  explicit OutputFile(std::filesystem::path path);
  /// A descriptor that the process has inherited, and what messages call it.
  OutputFile(int descriptor, std::string name);
  ~OutputFile() override;

  std::string name() const override { return path_; }
  const std::filesystem::path& path() const { return path_; }
  bool is_stream() const { return target_.empty(); }
  bool is_terminal() const;
  bool replaces_a_file() const { return found_ && !is_stream(); }
  /// Whether it writes to this file or replaces it, under whatever name.
  bool leads_to(const struct stat& file) const;
  bool leads_to(const std::filesystem::path& file) const;
  /// Whether the two would replace each other, or mix their bytes.
  bool collides_with(const OutputFile& other) const;

  void write(std::string_view bytes) override;
  /// Leaves a long copy to the kernel.
  void copy(std::string_view bytes, int descriptor, std::int64_t offset) override;

  /// Ends the writing, if it has not ended. The target is still as it was.
  void close();
  void commit();
  /// Commits all, in this order, or else none.
  static void commit_together(std::span<OutputFile* const> files);

 private:
  void share(int descriptor);
  void open_beside();
  void keep_earlier();
  void take_back();
  std::span<char> room();
  void flush();
  void write_through(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;        // As the user gave it.
  std::filesystem::path target_;      // With links followed; empty for a stream.
  std::filesystem::path temporary_;   // Empty while the file has no name.
  std::filesystem::path earlier_;     // Another name of the replaced file, while it may be needed.
  std::optional<struct stat> found_;  // The file that the path led to.
  int descriptor_ = -1;
  std::unique_ptr<char[]> buffer_;
  std::size_t held_ = 0;
};

/// The bytes that all OutputFiles have taken so far, for a progress bar on another thread.
std::uint64_t bytes_written();

}  // namespace reknit::engine
