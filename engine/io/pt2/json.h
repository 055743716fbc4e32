#pragma once

#include <cassert>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/arena.h"

namespace reknit::engine::pt2 {

class Json;

/// An index of a JSON text, which simdjson scans. Unlike simdjson's own trees, it offers both any
/// order of access and the source text of every value, which is what passes through unread.
class JsonDocument {
 public:
  static constexpr std::size_t kPadding = 64;
  static constexpr int kDeepest = 512;

  /// `kPadding` bytes after `text` must be readable. `source` starts every message. Strings that
  /// have escapes are decoded into `arena`.
  JsonDocument(std::string_view text, std::string source, Arena& arena);
  /// For a text without padding, which is copied into `arena`.
  static JsonDocument of_copy(std::string_view text, std::string source, Arena& arena);
  JsonDocument(const JsonDocument&) = delete;
  JsonDocument& operator=(const JsonDocument&) = delete;

  Json root() const;

 private:
  friend class Json;
  class Scanner;

  /// A value. Those inside it follow it directly. Their text may lie in an earlier value that is
  /// spelled alike.
  struct Token {
    std::uint32_t key;  // Where the text of a member's key starts, after the quote.
    std::uint32_t begin;
    std::uint32_t end;
    std::uint32_t extent;  // In tokens, itself included.
  };

  std::string_view text_;
  std::string source_;
  Arena* arena_;
  std::vector<Token> tokens_;
};

/// A value in a document. Asking it for what it is not is an Error that gives the path to it.
/// The text that it returns outlives the document.
class Json {
 public:
  class Children;
  class Fields;

  /// As the source spells it.
  std::string_view raw() const { return source(token_->begin, token_->end); }
  bool is_object() const { return first() == '{'; }
  bool is_array() const { return first() == '['; }
  bool is_string() const { return first() == '"'; }
  bool is_bool() const { return first() == 't' || first() == 'f'; }
  bool is_null() const { return first() == 'n'; }

  bool boolean() const;
  std::int64_t integer() const;
  double number() const;
  std::string_view text() const;
  Children items() const;
  Children members() const;

  /// Absent if the member is missing or null.
  std::optional<Json> find(std::string_view name) const;
  Json operator[](std::string_view name) const;
  /// The one member of an object that stands for a tagged union.
  Json choice() const;
  /// The members with other keys than these, separated by commas.
  template <class... Names>
  std::string_view members_except(const Names&... known) const;
  /// The same for two objects of a document only if they are spelled alike, and for descriptions of
  /// tensors whenever they are.
  std::uint32_t fingerprint() const;

  // Of an object's member.

  std::string_view key() const;
  /// `name` holds no quote, and is shorter than the padding. Inlined, a literal is a comparison or
  /// two of whole words, which is why those who call this are inlined too.
  [[gnu::always_inline]] bool has_key(std::string_view name) const {
    assert(name.size() < JsonDocument::kPadding);
    const char* spelled = document_->text_.data() + token_->key;
    return spelled[name.size()] == '"' && std::memcmp(spelled, name.data(), name.size()) == 0;
  }
  std::string_view raw_member() const { return source(token_->key - 1, token_->end); }

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  friend class JsonDocument;
  using Token = JsonDocument::Token;

  Json(const JsonDocument* document, const Token* token) : document_(document), token_(token) {}

  char first() const { return document_->text_[token_->begin]; }
  std::string_view source(std::uint32_t begin, std::uint32_t end) const {
    return {document_->text_.data() + begin, end - begin};
  }
  Children children() const;
  std::string_view decode(std::string_view quoted) const {
    const std::string_view inside(quoted.data() + 1, quoted.size() - 2);
    return inside.find('\\') == std::string_view::npos ? inside : unescape(quoted);
  }
  std::string_view unescape(std::string_view quoted) const;
  std::string_view join_others(std::initializer_list<std::string_view> known) const;
  [[noreturn]] void missing(std::string_view name) const;
  [[noreturn]] void expected(std::string_view what) const;

  const JsonDocument* document_;
  const Token* token_;
};

class Json::Children {
 public:
  struct Iterator {
    Json operator*() const { return at; }
    void operator++() { at.token_ += at.token_->extent; }
    bool operator==(const Iterator& other) const { return at.token_ == other.at.token_; }

    Json at;
  };

  explicit Children(Json parent) : parent_(parent) {}

  Iterator begin() const { return {{parent_.document_, parent_.token_ + 1}}; }
  Iterator end() const { return {{parent_.document_, parent_.token_ + parent_.token_->extent}}; }
  /// Takes linear time.
  std::size_t count() const {
    std::size_t total = 0;
    for (Iterator child = begin(); child != end(); ++child) ++total;
    return total;
  }

 private:
  Json parent_;
};

/// The members of an object, for a reader that asks for them in the order that they are likely to
/// have. Any other order only takes longer.
class Json::Fields {
 public:
  explicit Fields(Json object)
      : object_(object), next_(object.members().begin()), end_(object.children().end()) {}

  [[gnu::always_inline]] Json operator[](std::string_view name) {
    const Json member = *next_;
    return pass(name) ? member : object_[name];
  }
  [[gnu::always_inline]] std::optional<Json> find(std::string_view name) {
    const Json member = *next_;
    if (!pass(name)) return object_.find(name);
    return member.is_null() ? std::nullopt : std::optional(member);
  }
  /// `known` are the names that were asked for.
  template <class... Names>
  std::string_view except(const Names&... known) const {
    return next_ == end_ ? std::string_view() : object_.members_except(known...);
  }

 private:
  [[gnu::always_inline]] bool pass(std::string_view name) {
    if (next_ == end_ || !(*next_).has_key(name)) return false;
    ++next_;
    return true;
  }

  Json object_;
  Children::Iterator next_;
  Children::Iterator end_;
};

/// Returns `text` if it is one JSON value. What a user typed must not become structure.
std::string_view require_json(std::string_view text);

/// Whether all of `text` spells a number of this type.
template <class T>
bool parse_whole(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

inline Json JsonDocument::root() const { return {this, tokens_.data()}; }
inline Json::Children Json::children() const { return Children(*this); }

inline std::int64_t Json::integer() const {
  std::int64_t value = 0;
  if (!parse_whole(raw(), value)) expected("an integer of 64 bits");
  return value;
}

inline std::string_view Json::text() const {
  if (!is_string()) expected("a string");
  return decode(raw());
}

inline Json::Children Json::items() const {
  if (!is_array()) expected("a list");
  return children();
}

inline Json::Children Json::members() const {
  if (!is_object()) expected("an object");
  return children();
}

[[gnu::always_inline]] inline std::optional<Json> Json::find(std::string_view name) const {
  for (const Json member : members()) {
    if (member.has_key(name)) return member.is_null() ? std::nullopt : std::optional(member);
  }
  return std::nullopt;
}

[[gnu::always_inline]] inline Json Json::operator[](std::string_view name) const {
  for (const Json member : members()) {
    if (member.has_key(name)) return member;
  }
  missing(name);
}

inline Json Json::choice() const {
  if (!is_object() || token_->extent == 1 || token_[1].extent + 1 != token_->extent) {
    expected("an object with one member");
  }
  return {document_, token_ + 1};
}

template <class... Names>
[[gnu::always_inline]] inline std::string_view Json::members_except(const Names&... known) const {
  for ([[maybe_unused]] const Json member : members()) {
    if (!(member.has_key(known) || ...)) return join_others({std::string_view(known)...});
  }
  return {};
}

inline std::uint32_t Json::fingerprint() const {
  if (!is_object()) expected("an object");
  return token_->extent == 1 ? token_->begin : token_[1].key;
}

}  // namespace reknit::engine::pt2
