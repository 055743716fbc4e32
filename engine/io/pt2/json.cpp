#include "engine/io/pt2/json.h"

#include <algorithm>
#include <charconv>
#include <memory>
#include <new>
#include <utility>

#include <fmt/core.h>
#include <simdjson.h>

#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(JsonDocument::kPadding >= simdjson::SIMDJSON_PADDING);

constexpr bool is_json_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_json_space(text.back())) text.remove_suffix(1);
  return text;
}

template <class T>
bool parse_whole(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

/// Python also writes `NaN` and `Infinity`.
bool is_atom(std::string_view text) {
  if (text.empty()) return false;
  if (text.front() == '"') return text.size() > 1 && text.back() == '"';
  if (std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; })) return true;
  if (text == "null" || text == "false" || text == "true" || text == "NaN") return true;
  double number = 0;
  return text.front() != 'n' && parse_whole(text, number);
}

}  // namespace

/// Fills a document's tokens in one pass.
class JsonDocument::Scanner {
 public:
  explicit Scanner(JsonDocument& document)
      : text_(document.text_), source_(&document.source_), tokens_(&document.tokens_) {}

  void run() {
    if (text_.size() >= simdjson::SIMDJSON_MAXSIZE_BYTES) fail("the limit for JSON is 4 GiB");
    constexpr std::size_t kBytesPerToken = 12;  // Archives have 15 to 60.
    tokens_->reserve((text_.size() / kBytesPerToken) + 1);
    prefer_huge_pages(tokens_->data(), tokens_->capacity() * sizeof(Token));

    ondemand::parser parser;
    ondemand::document document;
    check(parser.iterate(text_.data(), text_.size(), text_.size() + kPadding).get(document));
    const std::string_view trimmed = without_trailing_space(text_);
    if (ondemand::value root; document.get_value().get(root) == simdjson::SUCCESS) {
      scan(root, 0, 0);
    } else {
      reached_ = skip_space(0);
      tokens_->push_back({.begin = reached_});
      tokens_->back().end = atom(trimmed.substr(reached_));
    }
    if (reached_ != trimmed.size()) malformed("text follows the value");
  }

 private:
  void scan(ondemand::value& value, std::uint32_t key, int depth) {
    const std::string_view token = value.raw_json_token();
    reached_ = offset(std::to_address(token.begin()));
    const std::size_t self = tokens_->size();
    tokens_->push_back({.key = key, .begin = reached_});
    const char first = text_[reached_];
    if (first != '{' && first != '[') {
      tokens_->back().end = atom(without_trailing_space(token));
      return;
    }
    if (depth == kDeepest) fail(fmt::format("it nests deeper than the limit of {}", kDeepest));
    ++reached_;
    first == '{' ? scan_members(value, depth + 1) : scan_items(value, depth + 1);
    reached_ = offset(text_.data() + skip_space(reached_)) + 1;
    (*tokens_)[self].end = reached_;
    (*tokens_)[self].extent = static_cast<std::uint32_t>(tokens_->size() - self);
  }

  void scan_members(ondemand::value& value, int depth) {
    ondemand::object object;
    check(value.get_object().get(object));
    for (auto result : object) {
      check(result.error());
      ondemand::field& member = result.value_unsafe();
      scan(member.value(), offset(member.key().raw()), depth);
    }
  }

  void scan_items(ondemand::value& value, int depth) {
    ondemand::array array;
    check(value.get_array().get(array));
    for (auto item : array) {
      check(item.error());
      scan(item.value_unsafe(), 0, depth);
    }
  }

  std::uint32_t atom(std::string_view token) {
    if (!is_atom(token)) malformed("a value is expected");
    return reached_ += static_cast<std::uint32_t>(token.size());
  }

  std::uint32_t skip_space(std::uint32_t at) const {
    while (at < text_.size() && is_json_space(text_[at])) ++at;
    return at;
  }

  /// The padding may look like JSON, and must not be taken for it.
  std::uint32_t offset(const char* place) const {
    const auto at = static_cast<std::size_t>(place - text_.data());
    if (at >= text_.size()) malformed("it ends too early");
    return static_cast<std::uint32_t>(at);
  }

  void check(simdjson::error_code error) const {
    if (error == simdjson::SUCCESS) return;
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    malformed(error == simdjson::TAPE_ERROR ? "a comma, a colon or a bracket is out of place"
                                            : simdjson::error_message(error));
  }
  [[noreturn]] void malformed(std::string_view cause) const {
    fail(fmt::format("malformed JSON after byte {}: {}", reached_, cause));
  }
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: {}", *source_, cause));
  }

  std::string_view text_;
  const std::string* source_;
  std::vector<Token>* tokens_;
  std::uint32_t reached_ = 0;
};

JsonDocument::JsonDocument(std::string_view text, std::string source, Arena& arena)
    : text_(text), source_(std::move(source)), arena_(&arena) {
  Scanner(*this).run();
}

JsonDocument JsonDocument::of_copy(std::string_view text, std::string source, Arena& arena) {
  const std::span<char> padded = arena.allocate<char>(text.size() + kPadding);
  std::fill(std::ranges::copy(text, padded.begin()).out, padded.end(), ' ');
  return {{padded.data(), text.size()}, std::move(source), arena};
}

std::string_view require_json(std::string_view text) {
  Arena arena;
  JsonDocument::of_copy(text, fmt::format("the opaque text `{:.80}`", text), arena);
  return text;
}

bool Json::boolean() const {
  if (!is_bool()) expected("true or false");
  return first() == 't';
}

std::int64_t Json::integer() const {
  std::int64_t value = 0;
  if (!parse_whole(raw(), value)) expected("an integer of 64 bits");
  return value;
}

double Json::number() const {
  double value = 0;
  if (!parse_whole(raw(), value)) expected("a number");
  return value;
}

std::string_view Json::text() const {
  if (!is_string()) expected("a string");
  return decode(raw());
}

std::string_view Json::key() const {
  std::string_view quoted = source(token_->key - 1, token_->begin);
  while (quoted.back() != '"') quoted.remove_suffix(1);
  return decode(quoted);
}

std::string_view Json::decode(std::string_view quoted) const {
  if (quoted.find('\\') == std::string_view::npos) return quoted.substr(1, quoted.size() - 2);
  simdjson::dom::parser parser;
  std::string_view decoded;
  if (parser.parse(quoted.data(), quoted.size()).get(decoded) != simdjson::SUCCESS) {
    fail("a string has a malformed escape");
  }
  return document_->arena_->copy(decoded);
}

Json Json::operator[](std::string_view name) const {
  for (const Json member : members()) {
    if (member.has_key(name)) return member;
  }
  fail(fmt::format("`{}` is missing", name));
}

Json Json::choice() const {
  if (!is_object() || token_->extent == 1 || token_[1].extent + 1 != token_->extent) {
    expected("an object with one member");
  }
  return {document_, token_ + 1};
}

std::string_view Json::members_except(std::initializer_list<std::string_view> known) const {
  std::string others;
  for (const Json member : members()) {
    if (std::ranges::any_of(known, [&](std::string_view name) { return member.has_key(name); })) {
      continue;
    }
    others.append(others.empty() ? "" : ",").append(member.raw_member());
  }
  return others.empty() ? std::string_view() : document_->arena_->copy(std::string_view(others));
}

void Json::expected(std::string_view what) const {
  if (is_object() || is_array()) {
    fail(fmt::format("expected {}, found {}", what, is_array() ? "a list" : "another object"));
  }
  fail(fmt::format("expected {}, found {:.60}", what, raw()));
}

void Json::fail(std::string_view cause) const {
  std::string path;
  for (Json at = document_->root(); at.token_ != token_;) {
    std::size_t position = 0;
    Children::Iterator child = at.children().begin();
    for (; child.at.token_ + child.at.token_->extent <= token_; ++child) ++position;
    const std::string_view spelled = source(child.at.token_->key, child.at.token_->begin);
    path += at.is_array() ? fmt::format("[{}]", position)
                          : fmt::format("{}{}", path.empty() ? "" : ".",
                                        spelled.substr(0, spelled.rfind('"')));
    at = *child;
  }
  throw Error(fmt::format("{}: {}{}{}", document_->source_, path, path.empty() ? "" : ": ", cause));
}

}  // namespace reknit::engine::pt2
