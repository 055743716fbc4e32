#pragma once

#include <filesystem>
#include <string>

#include <sys/stat.h>

namespace reknit::engine {

/// An open file that remembers how it was found, and so can tell whether it has been written since.
class InputFile {
 public:
  /// `flags` are those of `open`. Throws Error with the path and the cause.
  InputFile(std::filesystem::path path, int flags);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  /// At the time of opening.
  const struct stat& status() const { return status_; }

  /// Whether the path still leads to this file.
  bool is_in_place() const noexcept;
  /// Whether its bytes have changed. To rename it, or another file over it, leaves them as they
  /// are. A signal handler may ask.
  bool has_changed() const noexcept;
  /// Throws Error if they have.
  void require_unchanged() const;
  /// Throws Error with the cause that `errno` holds.
  [[noreturn]] void fail() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  struct stat status_ = {};
};

/// What is said of a file that changed while it was needed.
std::string changed_message(const std::filesystem::path& path);

inline bool same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace reknit::engine
