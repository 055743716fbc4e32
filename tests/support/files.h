#pragma once

#include "engine/support/output_file.h"

namespace reknit::engine {

inline void write_file(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

}  // namespace reknit::engine
