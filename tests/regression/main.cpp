// Runs case files under doctest, the project's own unless others are named:
//
//     test_regression [--refresh] [doctest's flags] [FILE | DIRECTORY]...

#define DOCTEST_CONFIG_IMPLEMENT
#include <algorithm>
#include <map>

#include <doctest/doctest.h>

#include "engine/tools/cases/coverage.h"
#include "engine/tools/cases/suite.h"

namespace reknit::engine::cases {
namespace {

std::vector<CaseFile>& case_files() {
  static std::vector<CaseFile> files;
  return files;
}

/// Of the cases that have run.
Coverage& coverage() {
  static Coverage all;
  return all;
}

const CaseResult& run_once(const Case& item) {
  static std::map<const Case*, CaseResult> results;
  if (const auto known = results.find(&item); known != results.end()) return known->second;
  const Judgement judgement = judge(item);
  coverage().add(item, judgement);
  return results[&item] = result_of(item, judgement);
}

TEST_CASE("cases") {
  for (const CaseFile& file : case_files()) {
    for (const Case& item : file.cases) {
      const int line = static_cast<int>(item.first_line) + 1;
      // SUBCASE, but at the place of the case.
      if (const doctest::detail::Subcase entered{item.name.c_str(), file.path.c_str(), line}) {
        const CaseResult& result = run_once(item);
        if (result.kind != CaseResult::Kind::Passed)
          ADD_FAIL_CHECK_AT(file.path.c_str(), line, result.text);
      }
    }
  }
}

TEST_CASE("every shipped rule fires in a case, and every guard has a near miss") {
  for (const CaseFile& file : case_files()) std::ranges::for_each(file.cases, run_once);
  const Catalog catalog{Options()};
  for (const Diagnostic& gap : coverage().gaps_of(catalog.library())) FAIL_CHECK(gap.text);
}

int run_under_doctest(int count, char** arguments) {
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
  if (std::ranges::count(words, "--refresh") != 0) run_suite(paths, {.refresh = true});
  for (const std::filesystem::path& path : paths)
    std::ranges::transform(case_files_at(path), std::back_inserter(case_files()), read_cases);
  return context.run();
}

}  // namespace
}  // namespace reknit::engine::cases

int main(int count, char** arguments) try {
  return reknit::engine::cases::run_under_doctest(count, arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
