#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace reknit::engine::lsp {

using Json = nlohmann::json;

/// From 0. Characters are counted in UTF-16.
struct Position {
  std::uint32_t line = 0;
  std::uint32_t character = 0;

  auto operator<=>(const Position&) const = default;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Position, line, character)

struct Range {
  Position start;
  Position end;

  /// A cursor just behind a word is on it.
  bool touches(const Range& other) const { return start <= other.end && other.start <= end; }
  auto operator<=>(const Range&) const = default;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Range, start, end)

/// Ends a request with an error.
struct Failure : std::runtime_error {
  // NOLINTNEXTLINE(performance-enum-size): the protocol gives the numbers.
  enum class Code : std::int32_t {
    Parse = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    Internal = -32603,
    NotInitialized = -32002,
    Cancelled = -32800,
    ContentModified = -32801,
    Failed = -32803,
  };

  Failure(Code why, const std::string& message) : std::runtime_error(message), code(why) {}

  Code code;
};

/// JSON-RPC messages, each behind its headers, on two descriptors.
class Connection {
 public:
  Connection(int input, int output) : input_(input), output_(output) {}

  /// The text of the next message; nothing once the input has ended.
  std::optional<std::string> receive();
  /// Whether more has come than was received.
  bool has_input() const;

  void notify(std::string_view method, Json params) const;
  void request(std::string_view method);
  void answer(const Json& id, Json result) const;
  void fail(const Json& id, const Failure& failure) const;

 private:
  bool read_more();
  void send(Json message) const;

  int input_;
  int output_;
  std::string buffer_;
  std::int64_t requests_ = 0;
};

std::string uri_of(const std::string& path);
/// A URI that names no file stands for itself.
std::string path_of(const std::string& uri);

}  // namespace reknit::engine::lsp
