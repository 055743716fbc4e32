#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "reknit/options.h"

// The text of regression cases. README.md describes the format.

namespace reknit::regression {

/// A rule or a pass that must not fire, with a part of the reason if the case gives one.
struct Miss {
  std::string name;
  std::string because;
};

/// How a case ends, and the text under that heading.
struct Ending {
  enum class Kind : std::uint8_t { Unwritten, Unchanged, Becomes, Error, Warning };

  Kind kind = Kind::Unwritten;
  std::string text;

  bool operator==(const Ending&) const = default;
};

struct Case {
  std::string name;
  Options options;
  std::vector<std::string> fires;
  std::vector<Miss> misses;
  std::vector<std::string> says;
  std::string graph;
  Ending ending;

  // Lines of the file, from 0.
  std::size_t first_line = 0;
  std::size_t ending_line = 0;
  std::size_t end_line = 0;
};

struct CaseFile {
  std::string path;
  std::vector<std::string> lines;
  std::vector<Case> cases;
};

/// Throws Error with the line of the first mistake.
CaseFile parse_cases(const std::string& path, const std::string& text);

/// Reads a file, or all the `.cases` files under a directory.
std::vector<CaseFile> read_cases(const std::filesystem::path& path);

/// The file's text with one new ending for each case.
std::string with_endings(const CaseFile& file, const std::vector<Ending>& endings);

/// As a case file has it, heading included.
std::string spell(const Ending& ending);

std::vector<std::string> lines_of(const std::string& text);

}  // namespace reknit::regression
