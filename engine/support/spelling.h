#pragma once

#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reknit::engine {

/// "; did you mean `name`?" for the candidate nearest to `word`, or nothing if none is near.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// "1 node", "2 nodes".
std::string counted(std::size_t count, std::string_view noun);

/// The parts of a text between its separators.
template <class Container = std::vector<std::string_view>>
Container words_of(std::string_view text, char separator = ' ') {
  Container words;
  for (const auto word : std::views::split(text, separator))
    words.insert(words.end(), std::string_view(word.begin(), word.end()));
  return words;
}

}  // namespace reknit::engine
