#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "engine/support/input_file.h"

namespace reknit::engine {

/// An input file in memory. Only the pages that are looked at are read, and they stay as they are
/// when another file is renamed over this one. What cannot be mapped, such as a pipe, is read
/// whole.
class MappedFile {
 public:
  /// Throws Error with the path and the cause.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view text() const { return text_; }
  int descriptor() const { return file_.descriptor(); }
  /// Throws Error if the file has been written since it was opened, which shows in the mapping.
  void require_unchanged() const { file_.require_unchanged(); }
  /// Whether `part` points into the mapping, so that the descriptor reaches it too.
  bool maps(std::string_view part) const;

 private:
  bool load();

  InputFile file_;
  void* mapping_ = nullptr;
  std::string copy_;
  std::string_view text_;
};

}  // namespace reknit::engine
