#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dsl/sema/library.h"
#include "engine/tools/cases/case_file.h"
#include "engine/tools/lsp/names.h"
#include "engine/tools/lsp/sound_rules.h"
#include "engine/tools/lsp/text.h"
#include "reknit/error.h"

namespace reknit::engine::lsp {

enum class Language : std::uint8_t { Rules, Graph, Cases };

struct Document {
  std::string path;
  Language language = Language::Rules;
  TextPtr text;
};

/// The texts that are open in the client, by path. They stand in for what is on the disk.
using OpenTexts = std::map<std::string, TextPtr>;

FileReader reader_of(OpenTexts texts);

/// Rules or a graph: a whole file, or what a case holds.
struct Part {
  Language language;
  dsl::SourcePtr source;
  Embedding embedding;
  /// A graph has one too, for the ops that it declares.
  std::unique_ptr<dsl::Library> library;
  const dsl::Module* module = nullptr;
  bool may_be_wrong = false;  // Its case expects an error or a warning.
};

/// A stretch of some file.
struct Site {
  std::string path;
  const dsl::Source* shipped = nullptr;  // If it is in no file of the user's.
  Range range;

  bool operator==(const Site& other) const { return path == other.path && range == other.range; }
};

struct Occurrence {
  Range range;
  std::string name;
  Meaning meaning;
  std::optional<Site> definition;
  const Part* part = nullptr;  // Null in the lines of a case.
};

/// What is wrong at one place, and the word that may have been meant there.
struct Finding {
  Json diagnostic;
  Range range;
  Range misspelled;
  std::string correction;
};

Json to_diagnostic(Range range, Diagnostic::Severity severity, std::string_view code,
                   const std::string& message);

/// All that the server knows of one version of a document.
class Analysis {
 public:
  /// Of a rule file, it checks only the rules that are not among the `sound` ones, and updates
  /// those.
  Analysis(Document document, const OpenTexts& texts, SoundRules* sound = nullptr);

  const Document& document() const { return document_; }
  const Text& text() const { return *document_.text; }
  const std::deque<Part>& parts() const { return parts_; }
  const cases::CaseFile& case_file() const { return case_file_; }
  /// Whether it has read this other file, or looked for it.
  bool depends_on(const std::string& path) const { return sought_.contains(path); }

  const std::vector<Finding>& findings();
  /// In the order of the text.
  const std::vector<Occurrence>& occurrences();
  const Occurrence* occurrence_at(Position position);
  /// The part that has this position, and the offset in its source.
  std::optional<std::pair<const Part*, std::uint32_t>> locate(Position position) const;
  /// Those that a case can name on this line: the shipped rules, and those that it loads.
  std::vector<const dsl::Library*> libraries_at(std::size_t line) const;

  Site site_of(const dsl::Place& place);

 private:
  const Part& add_rules(dsl::SourcePtr source, Embedding::Origins origins,
                        std::span<const std::filesystem::path> loaded);
  void add_graph(dsl::SourcePtr source, Embedding::Origins origins, bool may_be_wrong);
  void add_cases();
  std::optional<std::string> read(const std::filesystem::path& path);

  // See findings.cpp.
  void find_mistakes(const Part& part);
  void find_late_mistakes(const Part& part);
  void add_finding(const dsl::Diagnostic& diagnostic, const Embedding& embedding);
  void add_findings(const Error& error, const Part& part);
  Range range_for_other_file(const Part& part, const dsl::Source& other);

  void find_names_in_settings(std::size_t line);

  Document document_;
  SoundRules* sound_;
  std::vector<dsl::Span> faulty_;  // Where it has findings, apart from syntax errors.
  FileReader reader_;
  std::set<std::string> sought_;
  dsl::SourcePtr source_;
  cases::CaseFile case_file_;
  dsl::Diagnostics case_mistakes_;
  std::deque<Part> parts_;
  std::vector<const Part*> rules_of_cases_;  // For the lines above the first, and then for each.
  std::map<const dsl::Source*, Embedding> other_files_;
  std::vector<Finding> findings_;
  bool has_findings_ = false;
  std::vector<Occurrence> occurrences_;
  bool has_occurrences_ = false;
};

/// All the shipped rules.
const dsl::Library& shipped_library();

}  // namespace reknit::engine::lsp
