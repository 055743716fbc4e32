#include "engine/support/json_writer.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

namespace reknit::engine {
namespace {

constexpr bool is_control_byte(char c) { return static_cast<unsigned char>(c) < ' '; }
constexpr bool needs_escape(char c) { return c == '"' || c == '\\' || is_control_byte(c); }

/// Copies a word's worth of text. Returns whether none of it needs an escape.
template <class Word>
bool copy_plain_word(const char* from, char* to) {
  constexpr Word kOnes = ~Word{0} / 0xFF;
  Word word = 0;
  std::memcpy(&word, from, sizeof(Word));
  std::memcpy(to, &word, sizeof(Word));
  // Each subtraction sets the high bit of a byte that is too small. Flipping bit 1 puts the quote
  // just above the control characters, and keeps them below it.
  const Word small = ((word ^ (kOnes * 2)) - (kOnes * '!')) | ((word ^ (kOnes * '\\')) - kOnes);
  return (small & ~word & (kOnes * 0x80)) == 0;
}

/// The same for text of at least that length. The last word may overlap the one before.
template <class Word>
bool copy_plain_words(std::string_view text, char* to) {
  const std::size_t last = text.size() - sizeof(Word);
  for (std::size_t at = 0; at < last; at += sizeof(Word)) {
    if (!copy_plain_word<Word>(&text[at], to + at)) return false;
  }
  return copy_plain_word<Word>(&text[last], to + last);
}

bool copy_plain_text(std::string_view text, char* to) {
  if (text.size() >= sizeof(std::uint64_t)) return copy_plain_words<std::uint64_t>(text, to);
  if (text.size() >= sizeof(std::uint32_t)) return copy_plain_words<std::uint32_t>(text, to);
  for (const char c : text) {
    if (needs_escape(c)) return false;
    *to++ = c;
  }
  return true;
}

}  // namespace

JsonWriter& JsonWriter::borrow(std::string_view json) {
  constexpr std::size_t kShortest = 256;  // A piece costs its reader more than such a copy.
  if (json.size() < kShortest) return raw(json);
  end_piece();
  pieces_.push_back(json);
  return put(",");
}

JsonWriter& JsonWriter::integer(std::int64_t value) {
  constexpr std::size_t kLongest = 20;
  char* digits = room(kLongest + 1);
  cursor_ = copy(",", std::to_chars(digits, digits + kLongest, value).ptr);
  return *this;
}

JsonWriter& JsonWriter::number(double value) {
  if (std::isnan(value)) return raw("NaN");
  if (std::isinf(value)) return raw(value > 0 ? "Infinity" : "-Infinity");
  const std::string digits = fmt::format("{}", value);
  return put(digits, digits.find_first_of(".e") == std::string::npos ? ".0," : ",");
}

std::span<const std::string_view> JsonWriter::finish() {
  if (cursor_ != start_ && cursor_[-1] == ',') --cursor_;
  end_piece();
  return pieces_;
}

std::string JsonWriter::take() {
  std::string whole;
  for (const std::string_view piece : finish()) whole += piece;
  return whole;
}

JsonWriter& JsonWriter::quote(std::string_view value, const char* ending) {
  char* inside = copy("\"", room(value.size() + 3));
  if (copy_plain_text(value, inside)) {
    cursor_ = copy({ending, 2}, inside + value.size());
    return *this;
  }
  cursor_ = inside;
  put_escaped(value);
  return put({ending, 2});
}

void JsonWriter::put_escaped(std::string_view value) {
  while (!value.empty()) {
    const auto plain =
        static_cast<std::size_t>(std::ranges::find_if(value, needs_escape) - value.begin());
    put(value.substr(0, plain));
    if (plain == value.size()) return;
    const char c = value[plain];
    is_control_byte(c) ? put(fmt::format("\\u{:04x}", static_cast<int>(c))) : put("\\", {&c, 1});
    value.remove_prefix(plain + 1);
  }
}

void JsonWriter::grow(std::size_t bytes) {
  constexpr std::size_t kLeast = 4096;
  end_piece();
  const std::span<char> block = memory_.allocate<char>(std::max(bytes, kLeast));
  start_ = cursor_ = block.data();
  limit_ = block.data() + block.size();
}

void JsonWriter::end_piece() {
  if (cursor_ != start_) pieces_.emplace_back(start_, cursor_);
  start_ = cursor_;
}

}  // namespace reknit::engine
