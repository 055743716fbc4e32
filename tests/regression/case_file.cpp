#include "tests/regression/case_file.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

#include "engine/support/mapped_file.h"
#include "reknit/error.h"

namespace reknit::regression {
namespace {

constexpr std::string_view kCaseMark = "== ";
constexpr std::string_view kEndingMark = "--";
constexpr std::string_view kIndent = "    ";
/// By `Ending::Kind`.
constexpr std::array<std::string_view, 5> kHeadings = {"", "-- unchanged", "-- becomes", "-- error",
                                                       "-- warning"};

std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(' ') + 1 - first));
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
  for (const std::string& name : split(list, ',')) names.push_back(trimmed(name));
}

bool is_filler(const std::string& line) { return trimmed(line).empty() || line.starts_with('#'); }

bool starts_graph(const std::string& line) {
  return line.starts_with("graph ") || line.starts_with("symbol ") || line.starts_with("op ") ||
         line.starts_with('@');
}

class CaseReader {
 public:
  explicit CaseReader(CaseFile& file) : file_(file) {}

  void read() {
    Case defaults;
    end_ = next_case(0);
    read_settings(defaults);
    if (at_ < end_) fail("a case starts with `== name`");
    while ((at_ = next_case(at_)) < file_.lines.size()) file_.cases.push_back(read_case(defaults));
  }

 private:
  const std::string& line() const { return file_.lines[at_]; }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}:{}: {}", file_.path, at_ + 1, cause));
  }

  std::size_t next_case(std::size_t from) const {
    while (from < file_.lines.size() && !file_.lines[from].starts_with(kCaseMark)) ++from;
    return from;
  }

  Case read_case(Case item) {
    item.name = trimmed(line().substr(kCaseMark.size()));
    if (std::ranges::count(file_.cases, item.name, &Case::name) != 0) {
      fail("an earlier case has this name");
    }
    item.first_line = at_++;
    for (end_ = next_case(at_); end_ > at_ && is_filler(file_.lines[end_ - 1]);) --end_;
    item.end_line = end_;
    read_settings(item);
    for (; at_ < end_ && !line().starts_with(kEndingMark); ++at_) item.graph += line() + '\n';
    item.ending_line = at_;
    if (at_ < end_) item.ending = read_ending();
    return item;
  }

  Ending read_ending() {
    const auto* heading = std::ranges::find(kHeadings, line());
    if (heading == kHeadings.end()) {
      fail("an ending is `-- becomes`, `-- unchanged`, `-- error` or `-- warning`");
    }
    Ending ending{.kind = static_cast<Ending::Kind>(heading - kHeadings.begin())};
    while (++at_ < end_) ending.text += line() + '\n';
    return ending;
  }

  void read_settings(Case& item) {
    for (; at_ < end_ && !starts_graph(line()) && !line().starts_with(kEndingMark); ++at_) {
      if (is_filler(line())) continue;
      const std::size_t colon = std::min(line().find(':'), line().size());
      const std::string key = line().substr(0, colon);
      const std::string value = trimmed(line().substr(std::min(colon + 1, line().size())));
      if (!read_option(item.options, key, value) && !read_claim(item, key, value)) {
        fail(fmt::format("`{}` is neither an option nor a claim, and starts no graph", line()));
      }
    }
  }

  bool read_option(Options& options, const std::string& key, const std::string& value) {
    if (value.empty()) return read_flag(options, key);
    if (key == "only") {
      options.only.clear();
      append_names(options.only, value);
    } else if (key == "enable" || key == "disable") {
      append_names(key == "enable" ? options.enable : options.disable, value);
    } else if (key == "keep") {
      append_names(options.keep, value);
    } else if (key == "load") {
      options.rule_files.push_back(std::filesystem::path(file_.path).parent_path() / value);
    } else if (const std::size_t sign = value.find('='); key == "set" && sign < value.size()) {
      options.settings[trimmed(value.substr(0, sign))] = trimmed(value.substr(sign + 1));
    } else {
      return false;
    }
    return true;
  }

  bool read_flag(Options& options, const std::string& key) {
    if (key == "exact") return options.exact = true;
    if (key == "relax-strides") return options.relax_strides = true;
    if (key != "rules") return false;
    if (options.rule_texts.empty()) options.rule_texts.push_back({.name = "rules"});
    const auto continues = [](const std::string& next) {
      return next.empty() || next.starts_with(kIndent);
    };
    while (at_ + 1 < end_ && continues(file_.lines[at_ + 1])) {
      ++at_;
      options.rule_texts[0].text += line().substr(line().empty() ? 0 : kIndent.size()) + '\n';
    }
    return true;
  }

  static bool read_claim(Case& item, const std::string& key, const std::string& value) {
    constexpr std::string_view kBecause = " because ";
    if (value.empty()) return false;
    if (key == "fires") {
      append_names(item.fires, value);
    } else if (key == "says") {
      item.says.push_back(value);
    } else if (key == "misses") {
      const std::size_t cut = std::min(value.find(kBecause), value.size());
      const std::string because = value.substr(std::min(cut + kBecause.size(), value.size()));
      for (const std::string& name : split(value.substr(0, cut), ',')) {
        item.misses.push_back({trimmed(name), because});
      }
    } else {
      return false;
    }
    return true;
  }

  CaseFile& file_;
  std::size_t at_ = 0;
  std::size_t end_ = 0;  // Of the case that is being read.
};

}  // namespace

std::vector<std::string> lines_of(const std::string& text) { return split(text, '\n'); }

CaseFile parse_cases(const std::string& path, const std::string& text) {
  CaseFile file{.path = path, .lines = lines_of(text)};
  CaseReader(file).read();
  return file;
}

std::vector<CaseFile> read_cases(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> paths;
  if (std::filesystem::is_directory(path)) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
      if (entry.path().extension() == ".cases") paths.push_back(entry.path());
    }
    std::ranges::sort(paths);
  } else {
    paths.push_back(path);
  }
  std::vector<CaseFile> files;
  for (const std::filesystem::path& each : paths) {
    files.push_back(parse_cases(each.string(), std::string(engine::MappedFile(each).text())));
    if (files.back().cases.empty()) throw Error(each.string() + ": it holds no case");
  }
  if (files.empty()) throw Error(path.string() + ": it holds no `.cases` file");
  return files;
}

std::string spell(const Ending& ending) {
  if (ending.kind == Ending::Kind::Unwritten) return {};
  return fmt::format("{}\n{}", kHeadings.at(static_cast<std::size_t>(ending.kind)), ending.text);
}

std::string with_endings(const CaseFile& file, const std::vector<Ending>& endings) {
  std::string text;
  std::size_t at = 0;
  const auto copy_up_to = [&](std::size_t end) {
    for (; at < end; ++at) text += file.lines[at] + '\n';
  };
  for (std::size_t i = 0; i < file.cases.size(); ++i) {
    copy_up_to(file.cases[i].ending_line);
    text += spell(endings[i]);
    at = file.cases[i].end_line;
  }
  copy_up_to(file.lines.size());
  return text;
}

}  // namespace reknit::regression
