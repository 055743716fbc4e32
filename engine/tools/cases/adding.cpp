// `add_cases`, which puts new cases behind those that a file has.

#include <algorithm>

#include <fmt/format.h>

#include "engine/support/mapped_file.h"
#include "engine/support/output_file.h"
#include "engine/tools/cases/case_file.h"
#include "reknit/cases.h"
#include "reknit/error.h"

namespace reknit {
namespace engine::cases {
namespace {

namespace fs = std::filesystem;

std::string unused_name(const std::string& wish, const CaseFile& file) {
  std::string name = wish;
  for (int number = 2; std::ranges::count(file.cases, name, &Case::name) != 0; ++number)
    name = fmt::format("{} ({})", wish, number);
  return name;
}

/// The lines of `draft` after its name, with paths that start from `file`.
std::string rebased(const CaseFile& draft, const CaseFile& file) {
  constexpr std::string_view kLoad = "load: ";
  std::string text;
  for (const std::string& line : std::span(draft.lines).subspan(1)) {
    if (!line.starts_with(kLoad)) {
      text += line + '\n';
      continue;
    }
    const fs::path rules = line.substr(kLoad.size());
    std::error_code ignored;
    const auto is_it = [&](const fs::path& loaded) {
      return fs::equivalent(loaded, rules, ignored);
    };
    if (std::ranges::none_of(file.defaults.options.rule_files, is_it)) {
      text += fmt::format(
          "{}{}\n", kLoad,
          fs::proximate(rules, fs::absolute(file.path).parent_path(), ignored).string());
    }
  }
  return text;
}

}  // namespace
}  // namespace engine::cases

std::size_t add_cases(const std::filesystem::path& file, const std::vector<std::string>& cases) {
  using engine::cases::Case;
  if (file.extension() != ".cases")
    throw Error(file.string() + ": cases go into a file whose name ends in `.cases`");
  engine::OutputFile output(file);
  const std::string before(output.replaces_a_file() ? engine::MappedFile(file).text() : "");
  engine::cases::CaseFile known = engine::cases::parse_cases(file.string(), before);
  const std::size_t count = known.cases.size();

  std::string text;
  for (const std::string& line : known.lines) text += line + '\n';
  for (const std::string& each : cases) {
    const engine::cases::CaseFile draft = engine::cases::parse_cases("", each);
    if (draft.cases.size() != 1 || draft.cases.front().first_line != 0)
      throw Error("expected the text of one case");
    Case item = draft.cases.front();
    const auto is_same = [&](const Case& other) {
      return other.graph == item.graph && other.options.only == item.options.only;
    };
    if (std::ranges::any_of(known.cases, is_same)) continue;
    item.name = engine::cases::unused_name(item.name, known);
    text += fmt::format("{}== {}\n{}", text.empty() || text.ends_with("\n\n") ? "" : "\n",
                        item.name, engine::cases::rebased(draft, known));
    known.cases.push_back(std::move(item));
  }
  if (known.cases.size() == count) return 0;
  output.write(engine::cases::saved_like(before, text));
  output.commit();
  return known.cases.size() - count;
}

}  // namespace reknit
