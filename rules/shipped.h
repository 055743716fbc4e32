#pragma once

#include <span>
#include <string_view>

namespace reknit::engine {

/// A file of this directory, as the build embeds it.
struct ShippedFile {
  std::string_view path;
  std::string_view set;
  bool by_default;
  std::string_view text;
};

/// In order of priority.
std::span<const ShippedFile> shipped_files();

/// The files that give PyTorch's composite ops their bodies.
std::span<const ShippedFile> prelude_files();

/// The files that say, for proofs, what the elements of PyTorch's ops are.
std::span<const ShippedFile> meaning_files();

}  // namespace reknit::engine
