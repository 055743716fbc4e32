#pragma once

#include <cstdint>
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

  /// A value. Those inside it follow it directly.
  struct Token {
    std::uint32_t key = 0;  // Where the text of a member's key starts, after the quote.
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::uint32_t extent = 1;  // In tokens, itself included.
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
  std::string_view members_except(std::initializer_list<std::string_view> known) const;

  // Of an object's member.

  std::string_view key() const;
  /// `name` holds no quote.
  bool has_key(std::string_view name) const {
    // Keys are short, and most differ at once: a call to memcmp would cost more than this loop.
    const char* spelled = document_->text_.data() + token_->key;
    for (const char c : name) {
      if (*spelled++ != c) return false;
    }
    return *spelled == '"';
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
  std::string_view decode(std::string_view quoted) const;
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

/// Returns `text` if it is one JSON value. What a user typed must not become structure.
std::string_view require_json(std::string_view text);

inline Json JsonDocument::root() const { return {this, tokens_.data()}; }
inline Json::Children Json::children() const { return Children(*this); }

inline Json::Children Json::items() const {
  if (!is_array()) expected("a list");
  return children();
}

inline Json::Children Json::members() const {
  if (!is_object()) expected("an object");
  return children();
}

inline std::optional<Json> Json::find(std::string_view name) const {
  for (const Json member : members()) {
    if (member.has_key(name)) return member.is_null() ? std::nullopt : std::optional(member);
  }
  return std::nullopt;
}

}  // namespace reknit::engine::pt2
