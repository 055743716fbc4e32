#include "tests/fuzz/mutator.h"

#include <algorithm>
#include <array>

namespace reknit::fuzz {
namespace {

constexpr auto kEdgeNumbers = std::to_array<std::string_view>(
    {"0", "1", "2", "3", "-1", "-2", "64", "65", "256", "65536", "2147483648", "4294967296",
     "4611686018427387904", "9223372036854775807", "-9223372036854775808", "9223372036854775808",
     "0.5", "1e308"});

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

// Each of these finds a piece of `text` at or after `at`, which is empty if there is none.

std::string_view run_of(std::string_view characters, std::string_view text, std::size_t at) {
  const std::size_t inside = text.find_first_of(characters, at);
  if (inside == std::string_view::npos) return text.substr(text.size());
  const std::size_t begin = text.find_last_not_of(characters, inside) + 1;
  return text.substr(begin, text.find_first_not_of(characters, inside) - begin);
}

std::string_view line_at(std::string_view text, std::size_t at) {
  const std::size_t begin = std::min(text.find('\n', at), text.size());
  return text.substr(begin, text.find('\n', begin + 1) - begin);
}

/// Up to the next comma or closing bracket that is not inside other brackets.
std::string_view item_at(std::string_view text, std::size_t at) {
  const std::size_t begin = std::min(text.find_first_of("([{,:=", at), text.size() - 1) + 1;
  std::size_t end = begin;
  for (int depth = 0; end < text.size(); ++end) {
    const char found = text[end];
    if (found == '(' || found == '[' || found == '{') ++depth;
    if (found == ')' || found == ']' || found == '}') --depth;
    if (depth < 0 || (depth == 0 && (found == ',' || found == '\n'))) break;
  }
  return text.substr(begin, end - begin);
}

}  // namespace

std::string Mutator::mutate(std::string input) {
  do {
    if (!input.empty()) edit(input);
  } while (below(3) == 0);
  return input;
}

void Mutator::edit(std::string& input) {
  const std::string_view other = below(2) == 0 ? std::string_view(input) : donor();
  const std::size_t at = below(input.size());
  const std::size_t from = below(other.size());
  const auto replace = [&](std::string_view piece, std::string_view with) {
    input.replace(piece.data() - input.data(), piece.size(), std::string(with));
  };
  const std::string_view item = item_at(input, at);
  const std::string_view line = line_at(input, at);
  switch (below(12)) {
    case 0:
    case 1:
    case 2: return replace(run_of(kDigits, input, at), kEdgeNumbers[below(kEdgeNumbers.size())]);
    case 3:
    case 4: return replace(run_of(kLetters, input, at), run_of(kLetters, other, from));
    case 5:
    case 6: return replace(item, item_at(other, from));
    case 7: return replace(item.substr(0, 0), std::string(item) + ",");
    case 8: input.erase(item.data() - input.data(), item.size() + 1); return;
    case 9: return replace(line.substr(0, below(2) * line.size()), line_at(other, from));
    case 10: return replace(line, "");
    default: input[at] = static_cast<char>(below(2) == 0 ? 0xFF : below(256));
  }
}

}  // namespace reknit::fuzz
