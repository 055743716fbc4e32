#include "engine/tools/cases/case_file.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "dsl/source/diagnostics.h"
#include "engine/support/spelling.h"
#include "reknit/error.h"

namespace reknit::engine::cases {
namespace {

constexpr std::string_view kCaseMark = "==";
constexpr std::string_view kEndingMark = "--";
constexpr std::string_view kBecause = " because ";
constexpr std::string_view kBlanks = " \t";
/// By `Ending::Kind`.
constexpr std::array<std::string_view, 5> kHeadings = {"", "unchanged", "becomes", "error",
                                                       "warning"};
constexpr auto kKeys = std::to_array<std::string_view>(
    {"only", "enable", "disable", "keep", "load", "set", "fires", "misses", "says"});
constexpr auto kFlags =
    std::to_array<std::string_view>({"rules", "exact", "relax-strides", "seed-weights"});

std::size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(kBlanks), line.size());
}

std::string trimmed(std::string_view text) {
  text.remove_prefix(indent_of(text));
  return std::string(text.substr(0, text.find_last_not_of(kBlanks) + 1));
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

void append_names(std::vector<std::string>& names, std::string_view list) {
  for (const std::string& name : split(list, ',')) {
    if (!trimmed(name).empty()) names.push_back(trimmed(name));
  }
}

bool is_filler(const std::string& line) { return trimmed(line).empty() || line.starts_with('#'); }

bool starts_graph(const std::string& line) {
  return line.starts_with("graph ") || line.starts_with("symbol ") || line.starts_with("op ") ||
         line.starts_with('@');
}

/// Where the comment of a line starts, or else its end.
std::size_t comment_start(std::string_view line) {
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (quote == 0 && line[at] == '#') return at;
    if (quote != 0 && line[at] == '\\') {
      ++at;
    } else if (line[at] == '"' || line[at] == '\'') {
      if (quote == 0 || quote == line[at]) quote = quote == 0 ? line[at] : '\0';
    }
  }
  return line.size();
}

/// With four spaces for each tab of its indentation, and nothing blank at its end.
std::string tidied(const std::string& line) {
  const std::string_view indent = std::string_view(line).substr(0, indent_of(line));
  const std::string text = trimmed(line);
  return text.empty()
             ? text
             : std::string(indent.size() + (3 * std::ranges::count(indent, '\t')), ' ') + text;
}

/// Free text and paths may hold a `#`, so there it starts no comment.
std::string without_comment(const std::string& setting) {
  const std::string bare = setting.substr(0, comment_start(setting));
  const bool is_free = bare.starts_with("says") || bare.find(kBecause) != std::string::npos ||
                       (bare.starts_with("load") && !bare.ends_with(' '));
  return is_free ? setting : bare;
}

/// What counts of an ending's text.
std::vector<std::string> substance_of(const Ending& ending) {
  std::vector<std::string> lines;
  const bool is_message =
      ending.kind == Ending::Kind::Error || ending.kind == Ending::Kind::Warning;
  for (const std::string& line : lines_of(ending.text)) {
    std::string kept = tidied(is_message ? line : line.substr(0, comment_start(line)));
    if (is_message || !kept.empty()) lines.push_back(std::move(kept));
  }
  return lines;
}

std::string comments_in(const Ending& ending) {
  std::string comments;
  for (const std::string& line : lines_of(ending.text)) {
    if (comment_start(line) < line.size()) comments += line.substr(comment_start(line)) + '\n';
  }
  return comments;
}

class CaseReader {
 public:
  CaseReader(CaseFile& file, dsl::SourcePtr source, dsl::Diagnostics& diagnostics)
      : file_(file), source_(std::move(source)), diagnostics_(diagnostics) {
    for (std::uint32_t start = 0; const std::string& line : file.lines)
      starts_.push_back(std::exchange(start, start + static_cast<std::uint32_t>(line.size()) + 1));
  }

  void read() {
    end_ = next_case(0);
    read_settings(file_.defaults);
    if (at_ < end_) report("a case starts with `== name`");
    while ((at_ = next_case(at_)) < file_.lines.size())
      file_.cases.push_back(read_case(file_.defaults));
  }

 private:
  const std::string& line() const { return file_.lines[at_]; }

  void report(std::string message, std::size_t length = std::string::npos) {
    const std::uint32_t begin = starts_[at_] + static_cast<std::uint32_t>(indent_of(line()));
    const auto size = static_cast<std::uint32_t>(std::min(length, trimmed(line()).size()));
    diagnostics_.error(source_, {begin, begin + size}, std::move(message), "syntax");
  }

  std::size_t next_case(std::size_t from) const {
    while (from < file_.lines.size() && !file_.lines[from].starts_with(kCaseMark)) ++from;
    return from;
  }

  Case read_case(Case item) {
    item.name = trimmed(line().substr(kCaseMark.size()));
    if (!names_.insert(item.name).second) report("an earlier case has this name");
    if (item.name.empty()) report("a case needs a name");
    item.first_line = at_++;
    for (end_ = next_case(at_); end_ > at_ && is_filler(file_.lines[end_ - 1]);) --end_;
    item.end_line = end_;
    read_settings(item);
    item.graph_line = at_;
    for (; at_ < end_ && !line().starts_with(kEndingMark); ++at_) item.graph += line() + '\n';
    item.ending_line = at_;
    if (at_ < end_) item.ending = read_ending();
    return item;
  }

  Ending read_ending() {
    const auto* heading = std::find(kHeadings.begin() + 1, kHeadings.end(),
                                    trimmed(line().substr(kEndingMark.size())));
    if (heading == kHeadings.end()) {
      report("an ending is `-- becomes`, `-- unchanged`, `-- error` or `-- warning`");
      return {};
    }
    Ending ending{.kind = static_cast<Ending::Kind>(heading - kHeadings.begin())};
    while (++at_ < end_) ending.text += line() + '\n';
    return ending;
  }

  void read_settings(Case& item) {
    for (; at_ < end_ && !starts_graph(line()) && !line().starts_with(kEndingMark); ++at_) {
      if (is_filler(trimmed(line()))) continue;
      const std::string setting = without_comment(line());
      const std::size_t colon = std::min(setting.find(':'), setting.size());
      const std::string key = trimmed(setting.substr(0, colon));
      const std::string value = trimmed(setting.substr(std::min(colon + 1, setting.size())));
      if (std::ranges::count(kFlags, key) != 0) {
        value.empty() ? read_flag(item, key)
                      : report(fmt::format("nothing follows `{}` on its line", key));
      } else if (std::ranges::count(kKeys, key) == 0) {
        const std::string hint =
            did_you_mean(key, value.empty() ? std::span<const std::string_view>(kFlags) : kKeys);
        report(
            fmt::format("`{}` is neither an option nor a claim, and starts no graph{}", key, hint),
            key.size());
      } else if (value.empty()) {
        report(fmt::format("`{}:` needs a value on its line", key));
      } else if (!read_option(item.options, key, value)) {
        read_claim(item, key, value);
      }
    }
  }

  bool read_option(Options& options, const std::string& key, const std::string& value) {
    if (key == "only") {
      options.only.clear();
      append_names(options.only, value);
    } else if (key == "enable" || key == "disable") {
      append_names(key == "enable" ? options.enable : options.disable, value);
    } else if (key == "keep") {
      append_names(options.keep, value);
    } else if (key == "load") {
      const std::filesystem::path path = std::filesystem::path(file_.path).parent_path() / value;
      if (std::ranges::count(options.rule_files, path) == 0) options.rule_files.push_back(path);
    } else if (key == "set") {
      const std::size_t sign = value.find('=');
      if (sign == std::string::npos) return report("expected `set: SET.OPTION=VALUE`"), true;
      options.settings[trimmed(value.substr(0, sign))] = trimmed(value.substr(sign + 1));
    } else {
      return false;
    }
    return true;
  }

  void read_flag(Case& item, const std::string& key) {
    item.options.exact |= key == "exact";
    item.options.relax_strides |= key == "relax-strides";
    item.seeds_weights |= key == "seed-weights";
    if (key == kRulesName) read_rules(item);
  }

  /// They lose the indentation of the first line that is no comment.
  void read_rules(Case& item) {
    std::vector<RuleText>& texts = item.options.rule_texts;
    if (texts.empty()) texts.push_back({.name = std::string(kRulesName)});
    const auto first = file_.lines.begin() + static_cast<std::ptrdiff_t>(at_ + 1);
    const auto last =
        std::find_if(first, file_.lines.begin() + static_cast<std::ptrdiff_t>(end_),
                     [](const std::string& next) { return !next.empty() && indent_of(next) == 0; });
    const auto code = std::find_if(
        first, last, [](const std::string& next) { return !is_filler(trimmed(next)); });
    const std::size_t margin = code == last ? 0 : indent_of(*code);
    for (auto next = first; next != last; ++next) {
      const std::size_t indent = std::min(margin, indent_of(*next));
      texts.front().text += next->substr(indent) + '\n';
      item.rule_lines.push_back({++at_, indent});
    }
  }

  static void read_claim(Case& item, const std::string& key, const std::string& value) {
    if (key == "fires") return append_names(item.fires, value);
    if (key == "says") return item.says.push_back(value);
    const std::size_t cut = std::min(value.find(kBecause), value.size());
    const std::string because =
        trimmed(value.substr(std::min(cut + kBecause.size(), value.size())));
    for (const std::string& name : split(value.substr(0, cut), ','))
      item.misses.push_back({trimmed(name), because});
  }

  CaseFile& file_;
  dsl::SourcePtr source_;
  dsl::Diagnostics& diagnostics_;
  std::vector<std::uint32_t> starts_;
  std::set<std::string> names_;
  std::size_t at_ = 0;
  std::size_t end_ = 0;  // Of the case that is being read.
};

}  // namespace

bool Ending::operator==(const Ending& other) const {
  return kind == other.kind && substance_of(*this) == substance_of(other);
}

Location Case::in_file(Location place) const {
  const bool is_in_rules = place.file == kRulesName && !rule_lines.empty();
  if (!is_in_rules && place.file != kGraphName) return place;
  const auto move = [&](std::size_t& line, std::size_t& column) {
    const RuleLine origin = is_in_rules ? rule_lines[std::min(line, rule_lines.size()) - 1]
                                        : RuleLine{graph_line + line - 1};
    line = origin.line + 1;
    column += origin.indent;
  };
  move(place.line, place.column);
  move(place.end_line, place.end_column);
  place.file = path;
  return place;
}

std::vector<std::string> lines_of(const std::string& text) { return split(text, '\n'); }

CaseFile parse_cases(const dsl::SourcePtr& source, dsl::Diagnostics& diagnostics) {
  CaseFile file{.path = source->path(),
                .lines = lines_of(source->text()),
                .defaults = {.path = source->path()}};
  CaseReader(file, source, diagnostics).read();
  return file;
}

CaseFile parse_cases(const std::string& path, std::string text) {
  dsl::Diagnostics diagnostics;
  CaseFile file = parse_cases(std::make_shared<dsl::Source>(path, std::move(text)), diagnostics);
  diagnostics.throw_if_errors();
  return file;
}

std::span<const std::string_view> setting_keys() { return kKeys; }
std::span<const std::string_view> setting_flags() { return kFlags; }

std::vector<std::filesystem::path> case_files_at(const std::filesystem::path& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return {path};
  std::vector<std::filesystem::path> paths;
  for (std::filesystem::recursive_directory_iterator entry(path, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().extension() == ".cases" && !entry->is_directory(error))
      paths.push_back(entry->path());
  }
  if (error) throw Error(fmt::format("{}: cannot read: {}", path.string(), error.message()));
  if (paths.empty()) throw Error(path.string() + ": it holds no `.cases` file");
  std::ranges::sort(paths);
  return paths;
}

std::string spell(const Ending& ending) {
  if (ending.kind == Ending::Kind::Unwritten) return {};
  return fmt::format("{} {}\n{}", kEndingMark, kHeadings.at(static_cast<std::size_t>(ending.kind)),
                     ending.text);
}

std::string saved_like(std::string_view original, std::string text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (original.find("\r\n") != std::string_view::npos) boost::replace_all(text, "\n", "\r\n");
  return original.starts_with(kByteOrderMark) ? std::string(kByteOrderMark) + text : text;
}

std::string with_endings(const CaseFile& file, std::span<const Ending> endings) {
  std::string text;
  std::size_t at = 0;
  const auto copy_up_to = [&](std::size_t end) {
    for (; at < end; ++at) text += file.lines[at] + '\n';
  };
  for (std::size_t i = 0; i < file.cases.size(); ++i) {
    if (endings[i] == file.cases[i].ending) continue;
    copy_up_to(file.cases[i].ending_line);
    text += spell({endings[i].kind, comments_in(file.cases[i].ending) + endings[i].text});
    at = file.cases[i].end_line;
  }
  copy_up_to(file.lines.size());
  return text;
}

}  // namespace reknit::engine::cases
