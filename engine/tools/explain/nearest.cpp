#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "dsl/source/diagnostics.h"
#include "engine/support/utf8.h"
#include "engine/tools/explain/survey.h"

namespace reknit::engine {
namespace {

using Alike = std::vector<const Attempt*>;

/// What attempts that ended in the same way share. Exported names differ only in their numbers.
std::string kind_of(const Explanation& explanation) {
  std::string message = explanation.kind.empty() ? explanation.message : explanation.kind;
  std::erase_if(message, [](char c) { return c == '_' || (c >= '0' && c <= '9'); });
  return explanation.place.describe() + message;
}

std::vector<Alike> grouped(std::span<const Attempt> attempts) {
  std::vector<Alike> groups;
  std::map<std::string, std::size_t> positions;
  for (const Attempt& attempt : attempts) {
    const auto [position, is_new] =
        positions.try_emplace(kind_of(attempt.explanation), groups.size());
    if (is_new) groups.emplace_back();
    groups[position->second].push_back(&attempt);
  }
  return groups;
}

/// A line for the other nodes, or rules, that fare as the first does.
std::string others_in(const Alike& group, Subject subject) {
  std::set<std::string_view> seen;
  std::vector<std::string> names;
  for (const Attempt* attempt : group) {
    const std::string& name = subject == Subject::Rule ? attempt->name : attempt->rule->name;
    if (seen.insert(name).second && seen.size() > 1 && seen.size() <= kMostNamed)
      names.push_back(name);
  }
  return names.empty() ? "" : labelled("also", first_of(names, seen.size() - 1));
}

/// A location without its line of the model, if `earlier` has just shown that.
std::string_view after(std::string_view earlier, std::string_view location) {
  const std::size_t second_line = location.find('\n') + 1;
  return earlier.ends_with(location.substr(second_line)) ? location.substr(0, second_line)
                                                         : location;
}

std::string paragraph(const Alike& group, Subject subject) {
  const Attempt& first = *group.front();
  const Explanation& explanation = first.explanation;
  const auto& [source, span] = explanation.place;
  const std::string rule = subject == Subject::Node ? "in `" + first.rule->name + "`, " : "";
  std::string text = fmt::format("\n{}: {}{}\n{}\n", printable(source->place(span)), rule,
                                 explanation.message, dsl::excerpt(*source, span));
  for (const std::string& detail : explanation.details) text += fmt::format("  {}\n", detail);
  text += first.location;
  if (explanation.node != first.anchor) text += after(first.location, explanation.location);
  return text + others_in(group, subject);
}

}  // namespace

void add_nearest(std::vector<Attempt> attempts, Subject subject, reknit::Explanation& answer) {
  constexpr std::size_t kMostShown = 3;
  std::ranges::stable_sort(attempts, std::greater(), &Attempt::progress);
  std::size_t shown = 0;
  std::size_t hidden = 0;
  for (const Alike& group : grouped(attempts)) {
    const bool is_noise = group.front()->is_remote() && !attempts.front().is_remote();
    if (shown++ < kMostShown && !is_noise) {
      const Explanation& nearest = group.front()->explanation;
      const std::string text = paragraph(group, subject);
      answer.misses.push_back({Diagnostic::Severity::Note,
                               "miss",
                               nearest.place.source->locate(nearest.place.span),
                               nearest.message,
                               {},
                               text.substr(1)});
      answer.text += text;
    } else {
      hidden += group.size();
    }
  }
  if (hidden == 0) return;
  answer.text += fmt::format("\n{0} more {1} further off; `--{2} NAME` asks about one {2}.\n",
                             hidden, hidden == 1 ? "miss is" : "misses are",
                             subject == Subject::Rule ? "node" : "rule");
}

}  // namespace reknit::engine
