#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/source/diagnostics.h"
#include "reknit/options.h"

// The text of regression cases. docs/cases.md describes the format.

namespace reknit::engine::cases {

/// What messages call the two texts inside a case. The first is also the name of the rules' set.
inline constexpr std::string_view kRulesName = "rules";
inline constexpr std::string_view kGraphName = "graph";

/// A rule or a pass that must not fire, with a part of the reason if the case gives one.
struct Abstention {
  std::string name;
  std::string because;
};

/// How a case ends, and the text under that heading.
struct Ending {
  enum class Kind : std::uint8_t { Unwritten, Unchanged, Becomes, Error, Warning };

  Kind kind = Kind::Unwritten;
  std::string text;

  /// Tabs for spaces, spaces at the end of a line and comments in a graph make no difference.
  bool operator==(const Ending& other) const;
};

struct Case {
  /// Where a line of the inline rules stands in the file.
  struct RuleLine {
    std::size_t line = 0;
    std::size_t indent = 0;
  };

  std::string name;
  Options options;
  bool seeds_weights = false;
  std::vector<std::string> fires;
  std::vector<Abstention> misses;
  std::vector<std::string> says;
  std::string graph;
  Ending ending;

  // Lines of the file, from 0.
  std::string path;
  std::size_t first_line = 0;
  std::vector<RuleLine> rule_lines;
  std::size_t graph_line = 0;
  std::size_t ending_line = 0;
  std::size_t end_line = 0;

  Location location() const { return {path, first_line + 1, 1, first_line + 1, 1}; }
  /// A place in the inline rules or the graph as one in the file. Any other stays as it is.
  Location in_file(Location place) const;
};

struct CaseFile {
  std::string path;
  std::vector<std::string> lines;
  Case defaults;  // What stands above the first case.
  std::vector<Case> cases;
};

/// Throws Error with all the mistakes, each at its place.
CaseFile parse_cases(const std::string& path, std::string text);
/// The same, but it reads what it can and leaves the mistakes in `diagnostics`.
CaseFile parse_cases(const dsl::SourcePtr& source, dsl::Diagnostics& diagnostics);

/// What may start a line ahead of the graph: those that take a value, and those that do not.
std::span<const std::string_view> setting_keys();
std::span<const std::string_view> setting_flags();

/// The file itself, or all the `.cases` files under a directory.
std::vector<std::filesystem::path> case_files_at(const std::filesystem::path& path);

/// The file's text with one new ending for each case. The comments of an old graph go above the
/// new.
std::string with_endings(const CaseFile& file, std::span<const Ending> endings);

/// `text` as `original` was saved: with its byte-order mark, and its kind of line break.
std::string saved_like(std::string_view original, std::string text);

/// As a case file has it, heading included.
std::string spell(const Ending& ending);

std::vector<std::string> lines_of(const std::string& text);

}  // namespace reknit::engine::cases
