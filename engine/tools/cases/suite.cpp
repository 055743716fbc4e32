#include "engine/tools/cases/suite.h"

#include <algorithm>
#include <chrono>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include "engine/support/mapped_file.h"
#include "engine/support/output_file.h"
#include "engine/tools/cases/coverage.h"

namespace reknit::engine::cases {
namespace {

using Paths = std::vector<std::filesystem::path>;

CaseFile parse_nonempty(const std::filesystem::path& path, std::string text) {
  CaseFile file = parse_cases(path.string(), std::move(text));
  if (file.cases.empty())
    throw Error(path.string() + ": it holds no case; one starts with `== name`");
  return file;
}

class Suite {
 public:
  Suite(const TestOptions& options, const dsl::Host& host, const CaseListener& listener)
      : options_(options), host_(host), listener_(listener) {}

  TestReport run(std::span<const std::filesystem::path> paths) && {
    const Paths files = files_at(paths);
    for (std::size_t i = 0; i < files.size(); ++i) {
      progress_ = static_cast<double>(i + 1) / static_cast<double>(files.size());
      run_file(files[i]);
    }
    if (report_.cases.empty())
      throw Error(fmt::format("no case is named `{}`", fmt::join(options_.filters, "` or `")));
    report_.has_coverage = options_.coverage;
    report_.gaps = coverage_.gaps();
    return std::move(report_);
  }

 private:
  struct Run {
    std::size_t position = 0;
    Judgement judgement;
    double seconds = 0;
  };

  void add(CaseResult result) {
    if (listener_) listener_(result, progress_);
    report_.cases.push_back(std::move(result));
  }

  void add_broken(const std::filesystem::path& path, const Error& error) {
    const std::vector<Diagnostic> mistakes = error.diagnostics();
    add({.kind = CaseResult::Kind::Broken,
         .location = mistakes.empty() ? Location{path.string()} : mistakes.front().location,
         .text = fmt::format("{}\n", error.what())});
  }

  Paths files_at(std::span<const std::filesystem::path> paths) {
    Paths files;
    std::set<std::filesystem::path> seen;
    for (const std::filesystem::path& path : paths) {
      try {
        std::error_code ignored;
        std::ranges::copy_if(
            case_files_at(path), std::back_inserter(files), [&](const std::filesystem::path& file) {
              return seen.insert(std::filesystem::absolute(file, ignored).lexically_normal())
                  .second;
            });
      } catch (const Error& error) {
        add_broken(path, error);
      }
    }
    return files;
  }

  bool is_chosen(const Case& item) const {
    return options_.filters.empty() ||
           std::ranges::any_of(options_.filters, [&](const std::string& glob) {
             return glob == item.name || fnmatch(glob.c_str(), item.name.c_str(), 0) == 0;
           });
  }

  void run_file(const std::filesystem::path& path) {
    std::string text;
    CaseFile file;
    try {
      text = MappedFile(path).text();
      file = parse_nonempty(path, text);
    } catch (const Error& error) {
      return add_broken(path, error);
    }

    std::vector<Run> runs;
    std::vector<Ending> endings;
    endings.reserve(file.cases.size());
    for (Case& item : file.cases) {
      endings.push_back(item.ending);
      if (!is_chosen(item)) continue;
      item.options.functions = options_.functions;
      const auto start = std::chrono::steady_clock::now();
      Run run{endings.size() - 1, judge(item, host_)};
      run.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      if (options_.refresh) endings.back() = refreshed_ending(item, run.judgement);
      // A refresh moves the cases that follow, and results name their lines.
      options_.refresh ? runs.push_back(std::move(run)) : conclude(item, run, false);
    }

    const bool changes = !std::ranges::equal(endings, file.cases, {}, {}, &Case::ending);
    const CaseFile now = changes ? rewrite(path, text, with_endings(file, endings)) : file;
    for (const Run& run : runs) {
      conclude(now.cases[run.position], run,
               endings[run.position] != file.cases[run.position].ending);
    }
  }

  static CaseFile rewrite(const std::filesystem::path& path, const std::string& before,
                          const std::string& after) {
    CaseFile file = parse_cases(path.string(), after);
    OutputFile output(path);
    if (output.is_stream()) throw Error(path.string() + ": only a regular file can be refreshed");
    output.write(saved_like(before, after));
    if (MappedFile(path).text() != before) throw Error(changed_message(path));
    output.commit();
    return file;
  }

  void conclude(const Case& item, const Run& run, bool refreshed) {
    if (options_.coverage) coverage_.add(item, run.judgement);
    CaseResult result = result_of(item, run.judgement);
    result.refreshed = refreshed;
    result.seconds = run.seconds;
    add(std::move(result));
  }

  const TestOptions& options_;
  const dsl::Host& host_;
  const CaseListener& listener_;
  double progress_ = 0;
  Coverage coverage_;
  TestReport report_;
};

}  // namespace

CaseFile read_cases(const std::filesystem::path& path) {
  return parse_nonempty(path, std::string(MappedFile(path).text()));
}

TestReport run_suite(std::span<const std::filesystem::path> paths, const TestOptions& options,
                     const dsl::Host& host, const CaseListener& listener) {
  if (paths.empty()) throw Error("no file of cases is named");
  return Suite(options, host, listener).run(paths);
}

}  // namespace reknit::engine::cases
