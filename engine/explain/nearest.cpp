#include "engine/explain/nearest.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "dsl/excerpt.h"

namespace reknit::engine {
namespace {

using Alike = std::vector<const Attempt*>;

/// What attempts that ended in the same way share. Exported names differ only in their numbers.
std::string kind_of(const Hindrance& hindrance) {
  std::string message = hindrance.message;
  std::erase_if(message, [](char c) { return c == '_' || (c >= '0' && c <= '9'); });
  return hindrance.place.source->place(hindrance.place.span) + message;
}

std::vector<Alike> grouped(std::span<const Attempt> attempts) {
  std::vector<Alike> groups;
  std::map<std::pair<const dsl::Rule*, std::string>, std::size_t> positions;
  for (const Attempt& attempt : attempts) {
    const auto [position, is_new] =
        positions.try_emplace({attempt.rule, kind_of(attempt.hindrance)}, groups.size());
    if (is_new) groups.emplace_back();
    groups[position->second].push_back(&attempt);
  }
  return groups;
}

std::string paragraph(const Alike& group) {
  const Attempt& first = *group.front();
  const Hindrance& hindrance = first.hindrance;
  const auto& [source, span] = hindrance.place;
  std::string text = fmt::format("\n{}: {}\n{}\n", dsl::printable(source->place(span)),
                                 hindrance.message, dsl::excerpt(*source, span));
  for (const std::string& detail : hindrance.details) text += fmt::format("  {}\n", detail);
  text += first.location + (hindrance.node == first.anchor ? "" : hindrance.location);
  std::vector<std::string> others;
  for (std::size_t i = 1; i < std::min(group.size(), kMostNamed); ++i)
    others.push_back(group[i]->name);
  return others.empty() ? text : text + labelled("also", first_of(others, group.size() - 1));
}

}  // namespace

std::string word_nearest(std::vector<Attempt> attempts) {
  constexpr std::size_t kMostShown = 3;
  std::ranges::stable_sort(attempts, std::greater(), &Attempt::progress);
  std::string text;
  std::size_t shown = 0;
  std::size_t hidden = 0;
  for (const Alike& group : grouped(attempts)) {
    const bool is_noise = group.front()->is_remote() && !attempts.front().is_remote();
    if (shown++ < kMostShown && !is_noise) {
      text += paragraph(group);
    } else {
      hidden += group.size();
    }
  }
  if (hidden == 0) return text;
  return fmt::format("{}\n{} more {} less near; `--node NAME` asks about one node.\n", text, hidden,
                     hidden == 1 ? "miss is" : "misses are");
}

}  // namespace reknit::engine
