// The part of suite.h that words what cases have shown, for people and for CI.

#include <algorithm>

#include <fmt/format.h>

#include "engine/support/spelling.h"
#include "engine/support/utf8.h"
#include "engine/tools/cases/suite.h"

namespace reknit {
namespace engine::cases {
namespace {

/// All lines of both texts, those of only one marked with `-` or `+`.
std::string difference(const std::string& expected, const std::string& found) {
  constexpr std::size_t kMostPairs = std::size_t{1} << 24U;
  const std::vector<std::string> a = lines_of(expected);
  const std::vector<std::string> b = lines_of(found);
  // The length of the longest common subsequence of each two tails, unless that takes too long.
  const bool aligns = a.size() * b.size() <= kMostPairs;
  std::vector common(aligns ? a.size() + 1 : 0, std::vector<int>(b.size() + 1));
  for (std::size_t i = aligns ? a.size() : 0; i-- > 0;) {
    for (std::size_t j = b.size(); j-- > 0;) {
      common[i][j] =
          a[i] == b[j] ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const auto drops = [&](std::size_t i, std::size_t j) {
    return aligns ? common[i + 1][j] >= common[i][j + 1] : i <= j;
  };
  std::string text;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    if (i < a.size() && j < b.size() && a[i] == b[j]) {
      text += "  " + a[i++] + '\n';
      ++j;
    } else if (j == b.size() || (i < a.size() && drops(i, j))) {
      text += "- " + a[i++] + '\n';
    } else {
      text += "+ " + b[j++] + '\n';
    }
  }
  return text;
}

std::string place_of(const Location& at) {
  return fmt::format("{}:{}:{}", printable(at.file), at.line, at.column);
}

/// With the places that they have in the file.
std::string mistakes_in(const Case& item, const Error& error) {
  std::string text;
  for (const Diagnostic& mistake : error.diagnostics()) {
    const std::string own = place_of(mistake.location);
    text += mistake.text.starts_with(own)
                ? place_of(item.in_file(mistake.location)) + mistake.text.substr(own.size())
                : mistake.text;
    if (!text.ends_with('\n')) text += '\n';
  }
  return text.empty() ? fmt::format("{}\n", error.what()) : text;
}

/// XML has no way to hold most control characters.
std::string escaped(const std::string& text) {
  std::string markup;
  for (const std::string& line : lines_of(text)) {
    if (!markup.empty()) markup += '\n';
    for (const char c : printable(line)) {
      std::string_view("<>&\"").find(c) == std::string_view::npos
          ? markup += c
          : markup += fmt::format("&#{};", int{c});
    }
  }
  return markup;
}

std::string test_suite(const std::string& name, std::span<const CaseResult> results) {
  using enum CaseResult::Kind;
  std::string body;
  double seconds = 0;
  for (const CaseResult& result : results) {
    const Location& at = result.location;
    seconds += result.seconds;
    body +=
        fmt::format(R"(    <testcase classname="{}" name="{}" file="{}" line="{}" time="{:.3f}")",
                    escaped(name), escaped(result.name.empty() ? at.file : result.name),
                    escaped(at.file), at.line, result.seconds);
    body += result.kind == Passed
                ? "/>\n"
                : fmt::format(">\n      <{0} message=\"{1}\">{2}</{0}>\n    </testcase>\n",
                              result.kind == Failed ? "failure" : "error",
                              escaped(result.text.substr(0, result.text.find('\n'))),
                              escaped(result.text));
  }
  return fmt::format(
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" time=\"{:.3f}\">\n{}  "
      "</testsuite>\n",
      escaped(name), results.size(), std::ranges::count(results, Failed, &CaseResult::kind),
      std::ranges::count(results, Broken, &CaseResult::kind), seconds, body);
}

}  // namespace

CaseResult result_of(const Case& item, const Judgement& judgement) {
  CaseResult result{
      .name = item.name, .location = item.location(), .uncompared = judgement.uncompared};
  if (judgement.passes(item)) return result;
  const bool is_broken = judgement.mistake && item.ending.kind != Ending::Kind::Error;
  result.kind = is_broken ? CaseResult::Kind::Broken : CaseResult::Kind::Failed;
  result.text = fmt::format("{}: error: the case `{}` {}\n", place_of(result.location),
                            printable(item.name), is_broken ? "does not load" : "fails");
  if (is_broken) return result.text += mistakes_in(item, *judgement.mistake), result;
  for (const std::string& fault : judgement.faults) result.text += fault + '\n';
  if (judgement.ending == item.ending) return result;
  const bool is_refreshable = refreshed_ending(item, judgement) == judgement.ending;
  result.text += fmt::format("the case (-) and the run (+) end differently{}:\n{}",
                             is_refreshable ? "; --refresh accepts the run" : "",
                             difference(spell(item.ending), spell(judgement.ending)));
  return result;
}

}  // namespace engine::cases

std::size_t TestReport::count(CaseResult::Kind kind) const {
  return std::ranges::count(cases, kind, &CaseResult::kind);
}

std::string TestReport::summary() const {
  using enum CaseResult::Kind;
  std::string text;
  for (const Diagnostic& gap : gaps) text += gap.text;
  const auto is_blind = [](const CaseResult& result) {
    return result.kind == Passed && !result.uncompared.empty();
  };
  if (const auto first = std::ranges::find_if(cases, is_blind); first != cases.end()) {
    text += fmt::format("note: in {} not all values could be compared; at {}:{}, {}\n",
                        engine::counted(std::ranges::count_if(cases, is_blind), "case"),
                        first->location.file, first->location.line, first->uncompared);
  }
  text += fmt::format("{} passed, {} failed", count(Passed), count(Failed));
  if (count(Broken) != 0) text += fmt::format(", {} did not load", count(Broken));
  if (const auto refreshed = std::ranges::count(cases, true, &CaseResult::refreshed);
      refreshed != 0)
    text += fmt::format("; {} refreshed", refreshed);
  if (has_coverage) {
    text += gaps.empty() ? "; coverage is complete"
                         : fmt::format("; {} in coverage", engine::counted(gaps.size(), "gap"));
  }
  return text + '\n';
}

std::string TestReport::junit() const {
  std::string suites;
  for (auto first = cases.begin(); first != cases.end();) {
    const auto last = std::find_if(first, cases.end(), [&](const CaseResult& other) {
      return other.location.file != first->location.file;
    });
    suites += engine::cases::test_suite(first->location.file, {first, last});
    first = last;
  }
  std::vector<CaseResult> lacks;
  lacks.reserve(gaps.size());
  for (const Diagnostic& gap : gaps) {
    lacks.push_back({.kind = CaseResult::Kind::Failed,
                     .name = gap.message,
                     .location = gap.location,
                     .text = gap.text});
  }
  if (!lacks.empty()) suites += engine::cases::test_suite("coverage", lacks);
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites tests=\"{}\" failures=\"{}\" "
      "errors=\"{}\">\n{}</testsuites>\n",
      cases.size() + gaps.size(), count(CaseResult::Kind::Failed) + gaps.size(),
      count(CaseResult::Kind::Broken), suites);
}

}  // namespace reknit
