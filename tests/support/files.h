#pragma once

#include "engine/io/pt2/pt2.h"
#include "engine/support/output_file.h"

namespace reknit::engine {

inline void write_file(const std::filesystem::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

inline void write_pt2(const Program& program, const std::filesystem::path& path) {
  OutputFile file(path);
  write_pt2(program, file);
  file.commit();
}

}  // namespace reknit::engine
