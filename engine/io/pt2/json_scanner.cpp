#include <algorithm>
#include <charconv>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include <fmt/format.h>
#include <simdjson.h>

#include "engine/io/pt2/json.h"
#include "engine/io/pt2/text_map.h"
#include "engine/support/pages.h"
#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(JsonDocument::kPadding >= simdjson::SIMDJSON_PADDING);

constexpr bool is_json_space(char c) {
  return static_cast<unsigned char>(c) <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_json_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Python also writes `NaN` and `Infinity`.
bool is_word_or_number(std::string_view text) {
  if (text.empty()) return false;
  if (text == "null" || text == "false" || text == "true" || text == "NaN") return true;
  double number = 0;
  return text.front() != 'n' && parse_whole(text, number);
}

[[gnu::always_inline]] inline bool is_atom(std::string_view text) {
  if (text.size() > 1 && text.front() == '"') return text.back() == '"';
  for (const char c : text) {
    if (c < '0' || c > '9') return is_word_or_number(text);
  }
  return !text.empty();
}

}  // namespace

/// Fills a document's tokens in one pass. Only an object or a list takes a call.
class JsonDocument::Scanner {
 public:
  explicit Scanner(JsonDocument& document) : text_(document.text_), source_(&document.source_) {}

  std::vector<Token> run() && {
    if (text_.size() >= simdjson::SIMDJSON_MAXSIZE_BYTES) fail("the limit for JSON is 4 GiB");
    ondemand::parser parser;
    ondemand::document document;
    check(parser.iterate(text_.data(), text_.size(), text_.size() + kPadding).get(document));

    constexpr std::size_t kBytesPerToken = 12;  // Archives have 15 to 60.
    tokens_.reserve((text_.size() / kBytesPerToken) + 1);
    prefer_huge_pages(tokens_.data(), tokens_.capacity() * sizeof(Token));
    const std::string_view trimmed = without_trailing_space(text_);
    if (ondemand::value root; document.get_value().get(root) == simdjson::SUCCESS) {
      scan(root, 0);
    } else {
      reached_ = skip_space(0);
      add_atom(trimmed.substr(std::min<std::size_t>(reached_, trimmed.size())), 0);
    }
    if (reached_ != trimmed.size()) malformed("text follows the value");
    return std::move(tokens_);
  }

 private:
  [[gnu::always_inline]] void scan(ondemand::value value, std::uint32_t key) {
    const std::string_view token = value.raw_json_token();
    const char* first = std::to_address(token.begin());
    const std::uint32_t begin = offset(first);
    if (*first == '"') {
      // simdjson is slower to skip a string than to give it. It has seen that each one is closed.
      check(value.get_raw_json_string().error());
      auto end = begin + static_cast<std::uint32_t>(token.size());
      while (text_[end - 1] != '"') --end;
      add(key, begin, end);
      return;
    }
    reached_ = begin;
    if (*first == '{') {
      ondemand::object object;
      check(value.get_object().get(object));
      is_description(first) ? scan_description(object, key) : scan_object(object, key);
    } else if (*first == '[') {
      ondemand::array list;
      check(value.get_array().get(list));
      scan_list(list, key);
    } else {
      add_atom(without_trailing_space(token), key);
    }
  }

  void scan_object(ondemand::object& object, std::uint32_t key) {
    const std::size_t self = open(key);
    for (auto result : object) {
      check(result.error());
      ondemand::field& member = result.value_unsafe();
      scan(member.value(), static_cast<std::uint32_t>(member.key().raw() - text_.data()));
    }
    close(self);
  }

  void scan_list(ondemand::array& list, std::uint32_t key) {
    const std::size_t self = open(key);
    for (auto item : list) {
      check(item.error());
      scan(item.value_unsafe(), 0);
    }
    close(self);
  }

  /// Descriptions of tensors hold half the values of an archive, and few of them differ.
  bool is_description(const char* object) const {
    constexpr std::string_view kOpening = R"({"dtype")";
    return std::memcmp(object, kOpening.data(), kOpening.size()) == 0 && !in_description_;
  }

  /// One that repeats an earlier one is only skipped, and gets a copy of its tokens.
  void scan_description(ondemand::object& object, std::uint32_t key) {
    std::string_view text;
    check(object.raw_json().get(text));
    text = without_trailing_space(text);
    const auto self = std::ssize(tokens_);
    if (const auto earlier = descriptions_.find(text); earlier != descriptions_.end()) {
      tokens_.insert(tokens_.end(), earlier->second.begin(), earlier->second.end());
      const std::uint32_t begin = std::exchange(reached_, offset(&text.back()) + 1);
      tokens_[self] = {key, begin, reached_, tokens_[self].extent};
      return;
    }
    check(object.reset().error());
    in_description_ = true;
    scan_object(object, key);
    in_description_ = false;
    descriptions_.try_emplace(text, tokens_.begin() + self, tokens_.end());
  }

  [[gnu::always_inline]] void add(std::uint32_t key, std::uint32_t begin, std::uint32_t end) {
    tokens_.push_back({key, begin, end, 1});
    reached_ = end;
  }

  [[gnu::always_inline]] void add_atom(std::string_view token, std::uint32_t key) {
    if (!is_atom(token)) malformed("a value is expected");
    add(key, reached_, reached_ + static_cast<std::uint32_t>(token.size()));
  }

  [[gnu::always_inline]] std::size_t open(std::uint32_t key) {
    if (depth_++ == kDeepest) too_deep();
    const std::size_t self = tokens_.size();
    add(key, reached_, reached_ + 1);
    return self;
  }

  [[gnu::always_inline]] void close(std::size_t self) {
    --depth_;
    const char* bracket = text_.data() + reached_;
    if (is_json_space(*bracket)) bracket = text_.data() + skip_space(reached_);
    reached_ = offset(bracket) + 1;
    tokens_[self].end = reached_;
    tokens_[self].extent = static_cast<std::uint32_t>(tokens_.size() - self);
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
    if (error != simdjson::SUCCESS) refuse(error);
  }
  [[noreturn]] void refuse(simdjson::error_code error) const {
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    malformed(error == simdjson::TAPE_ERROR ? "a comma, a colon or a bracket is out of place"
                                            : simdjson::error_message(error));
  }
  [[noreturn]] void too_deep() const {
    fail(fmt::format("it nests deeper than the limit of {}", kDeepest));
  }
  [[noreturn]] void malformed(std::string_view cause) const {
    fail(fmt::format("malformed JSON after byte {}: {}", reached_, cause));
  }
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: {}", *source_, cause));
  }

  std::string_view text_;
  const std::string* source_;
  std::vector<Token> tokens_;
  std::uint32_t reached_ = 0;
  int depth_ = 0;
  TextMap<std::vector<Token>> descriptions_;
  bool in_description_ = false;  // No text is skipped twice, however it nests.
};

JsonDocument::JsonDocument(std::string_view text, std::string source, Arena& arena)
    : text_(text), source_(std::move(source)), arena_(&arena), tokens_(Scanner(*this).run()) {}

}  // namespace reknit::engine::pt2
