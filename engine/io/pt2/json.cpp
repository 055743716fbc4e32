#include "engine/io/pt2/json.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <simdjson.h>

#include "reknit/error.h"

namespace reknit::engine::pt2 {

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

double Json::number() const {
  double value = 0;
  if (!parse_whole(raw(), value)) expected("a number");
  return value;
}

std::string_view Json::key() const {
  std::string_view quoted = source(token_->key - 1, token_->begin);
  while (quoted.back() != '"') quoted.remove_suffix(1);
  return decode(quoted);
}

std::string_view Json::unescape(std::string_view quoted) const {
  simdjson::dom::parser parser;
  std::string_view decoded;
  if (parser.parse(quoted.data(), quoted.size()).get(decoded) != simdjson::SUCCESS) {
    fail("a string has a malformed escape");
  }
  return document_->arena_->copy(decoded);
}

std::string_view Json::join_others(std::initializer_list<std::string_view> known) const {
  std::string others;
  for (const Json member : members()) {
    if (std::ranges::any_of(known, [&](std::string_view name) { return member.has_key(name); })) {
      continue;
    }
    others.append(others.empty() ? "" : ",").append(member.raw_member());
  }
  return document_->arena_->copy(std::string_view(others));
}

void Json::missing(std::string_view name) const { fail(fmt::format("`{}` is missing", name)); }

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
