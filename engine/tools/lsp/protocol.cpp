#include "engine/tools/lsp/protocol.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <filesystem>

#include <boost/algorithm/string/find.hpp>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

namespace reknit::engine::lsp {

bool Connection::read_more() {
  std::array<char, 1U << 16U> block{};
  for (;;) {
    const ssize_t count = ::read(input_, block.data(), block.size());
    if (count > 0) buffer_.append(block.data(), static_cast<std::size_t>(count));
    if (count >= 0 || errno != EINTR) return count > 0;
  }
}

std::optional<std::string> Connection::receive() {
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  std::size_t end = buffer_.find(kBlankLine);
  for (; end == std::string::npos; end = buffer_.find(kBlankLine)) {
    if (!read_more()) return std::nullopt;
  }
  const std::string_view headers(buffer_.data(), end);
  std::string_view digits(boost::algorithm::ifind_last(headers, "Content-Length:").end(),
                          headers.end());
  digits.remove_prefix(std::min(digits.find_first_not_of(' '), digits.size()));
  // Without a length the message is empty, which is answered as one that does not parse.
  std::size_t length = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), length);

  const std::size_t start = end + kBlankLine.size();
  while (buffer_.size() - start < length) {
    if (!read_more()) return std::nullopt;
  }
  std::string message = buffer_.substr(start, length);
  buffer_.erase(0, start + length);
  return message;
}

bool Connection::has_input() const {
  pollfd wanted{input_, POLLIN, 0};
  return !buffer_.empty() || ::poll(&wanted, 1, 0) > 0;
}

/// A client that has gone is noticed at its input.
void Connection::send(Json message) const {
  message["jsonrpc"] = "2.0";
  const std::string body = message.dump(-1, ' ', false, Json::error_handler_t::replace);
  const std::string text = fmt::format("Content-Length: {}\r\n\r\n{}", body.size(), body);
  for (std::string_view left = text; !left.empty();) {
    const ssize_t count = ::write(output_, left.data(), left.size());
    if (count < 0 && errno != EINTR) return;
    left.remove_prefix(count < 0 ? 0 : static_cast<std::size_t>(count));
  }
}

void Connection::notify(std::string_view method, Json params) const {
  send({{"method", method}, {"params", std::move(params)}});
}

void Connection::request(std::string_view method) {
  send({{"id", ++requests_}, {"method", method}});
}

void Connection::answer(const Json& id, Json result) const {
  send({{"id", id}, {"result", std::move(result)}});
}

void Connection::fail(const Json& id, const Failure& failure) const {
  send({{"id", id}, {"error", {{"code", failure.code}, {"message", failure.what()}}}});
}

std::string uri_of(const std::string& path) {
  if (!path.starts_with('/')) return path;
  std::string uri = "file://";
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = (byte < 0x80 && std::isalnum(byte) != 0) ||
                          std::string_view("/-._~").find(c) != std::string_view::npos;
    uri += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

std::string path_of(const std::string& uri) {
  if (!uri.starts_with("file:")) return uri;
  std::string path;
  for (std::size_t i = uri.find('/', uri.starts_with("file://") ? 7 : 0); i < uri.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = uri.data() + i + 1;
    const bool is_escape = uri[i] == '%' && i + 2 < uri.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    path += is_escape ? static_cast<char>(byte) : uri[i];
    i += is_escape ? 2 : 0;
  }
  return std::filesystem::path(path).lexically_normal();
}

}  // namespace reknit::engine::lsp
