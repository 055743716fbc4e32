#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/io/zip/format.h"

namespace reknit::engine::zip {

/// What an entry holds, which decides how far it may inflate.
enum class Content : std::uint8_t {
  Structure,  // It is parsed, into much more memory.
  Tensors,    // These may be all zeros.
};

/// The directory of a zip archive in memory, zip64 included. Damage is an Error.
class Reader {
 public:
  /// So many bytes after the end of what `read` returns can be read too, as vector code needs.
  static constexpr std::size_t kPadding = 64;

  /// `bytes` must outlive the reader. `name` starts its messages.
  Reader(std::string_view bytes, std::string name);

  const std::string& name() const { return name_; }
  /// In the directory's order, without folders.
  std::span<const Entry> entries() const { return entries_; }
  const Entry* find(std::string_view name) const;

  /// An entry's content, checked against its CRC: in place, or inflated into `buffer`.
  std::string_view read(const Entry& entry, std::string& buffer,
                        Content kind = Content::Structure) const;

  [[noreturn]] void fail(const Entry& entry, std::string_view cause) const;

 private:
  std::string name_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

}  // namespace reknit::engine::zip
