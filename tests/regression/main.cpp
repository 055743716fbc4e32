// Runs case files, the project's own unless others are named:
//
//     test_regression [--refresh] [doctest's flags] [FILE | DIRECTORY]...

#define DOCTEST_CONFIG_IMPLEMENT
#include <algorithm>
#include <map>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "engine/pipeline/catalog.h"
#include "engine/support/output_file.h"
#include "reknit/error.h"
#include "tests/regression/coverage.h"
#include "tests/regression/judge.h"
#include "tests/support/files.h"

namespace reknit::regression {
namespace {

std::vector<CaseFile>& case_files() {
  static std::vector<CaseFile> files;
  return files;
}

const Verdict& verdict_on(const Case& item) {
  static std::map<const Case*, Verdict> verdicts;
  const auto known = verdicts.find(&item);
  return known != verdicts.end() ? known->second : verdicts[&item] = judge(item);
}

void refresh(const std::filesystem::path& path) {
  for (const CaseFile& file : read_cases(path)) {
    std::vector<Ending> endings;
    endings.reserve(file.cases.size());
    for (const Case& item : file.cases) endings.push_back(refreshed_ending(item, judge(item)));
    if (std::ranges::equal(endings, file.cases, {}, {}, &Case::ending)) continue;
    engine::write_file(file.path, with_endings(file, endings));
    fmt::print("refreshed {}\n", file.path);
  }
}

std::string complaints(const Case& item, const Verdict& verdict) {
  std::string text;
  for (const std::string& fault : verdict.faults) text += fault + '\n';
  if (verdict.ending == item.ending) return text;
  const bool refreshable = refreshed_ending(item, verdict) == verdict.ending;
  return fmt::format("{}the case (-) and the run (+) end differently{}:\n{}", text,
                     refreshable ? "; `make refresh` or --refresh accepts the run" : "",
                     difference(spell(item.ending), spell(verdict.ending)));
}

TEST_CASE("cases") {
  for (const CaseFile& file : case_files()) {
    for (const Case& item : file.cases) {
      const int line = static_cast<int>(item.first_line) + 1;
      // SUBCASE, but at the place of the case.
      if (const doctest::detail::Subcase entered{item.name.c_str(), file.path.c_str(), line}) {
        const std::string text = complaints(item, verdict_on(item));
        if (!text.empty()) ADD_FAIL_CHECK_AT(file.path.c_str(), line, text);
      }
    }
  }
}

TEST_CASE("every shipped rule fires in a case, and every guard has a near miss") {
  Coverage coverage;
  for (const CaseFile& file : case_files()) {
    for (const Case& item : file.cases) coverage.add(item, verdict_on(item));
  }
  const engine::Catalog catalog{Options()};
  for (const std::string& gap : coverage.gaps(catalog.library())) FAIL_CHECK(gap);
}

int run_suite(int count, char** arguments) {
  doctest::Context context(count, arguments);
  const std::vector<std::string_view> words(arguments + 1, arguments + count);
  std::vector<std::filesystem::path> paths;
  for (const std::string_view word : words) {
    if (!word.starts_with('-')) paths.emplace_back(word);
  }
  if (paths.empty()) {
    paths.emplace_back(REKNIT_SOURCE_DIR "/tests/regression/cases");
  } else {
    context.addFilter("test-case", "cases");
  }
  for (const std::filesystem::path& path : paths) {
    if (std::ranges::count(words, "--refresh") != 0) refresh(path);
    std::ranges::move(read_cases(path), std::back_inserter(case_files()));
  }
  return context.run();
}

}  // namespace
}  // namespace reknit::regression

int main(int count, char** arguments) try {
  return reknit::regression::run_suite(count, arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
