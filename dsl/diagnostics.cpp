#include "dsl/diagnostics.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "dsl/utf8.h"
#include "reknit/error.h"

namespace reknit::dsl {
namespace {

/// Text that is safe to send to a terminal.
struct Shown {
  std::string text;
  std::size_t width = 0;
};

Shown show(std::string_view text) {
  Shown shown;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.valid && !character.is_control()) {
      shown.text += text.substr(0, character.bytes);
      shown.width += character.width();
    } else {
      const auto code = static_cast<std::uint32_t>(character.code);
      std::string stand_in = "    ";
      if (code != '\t') {
        stand_in =
            character.valid ? fmt::format("<U+{:04X}>", code) : fmt::format("<{:02X}>", code);
      }
      shown.text += stand_in;
      shown.width += stand_in.size();
    }
    text.remove_prefix(character.bytes);
  }
  return shown;
}

/// The part of a line that is near `at`, since a graph's line can run to megabytes.
Span window(const Source& source, Span line, std::uint32_t at) {
  constexpr std::uint32_t kReach = 120;
  Span near{at - std::min(at - line.begin, kReach), at + std::min(line.end - at, kReach)};
  while (near.begin < at && !starts_character(source.text()[near.begin])) ++near.begin;
  while (near.end < line.end && !starts_character(source.text()[near.end])) ++near.end;
  return near;
}

std::string excerpt(const Source& source, Span span) {
  const Span line = source.line_around(span);
  const Span near = window(source, line, span.begin);
  const std::string_view opening = near.begin > line.begin ? "..." : "";
  const std::size_t column = opening.size() + show(source.text({near.begin, span.begin})).width;
  const std::size_t width =
      show(source.text({span.begin, std::clamp(span.end, span.begin, near.end)})).width;
  return fmt::format("{}{}{}\n{}^{}", opening, show(source.text(near)).text,
                     near.end < line.end ? "..." : "", std::string(column, ' '),
                     std::string(width == 0 ? 0 : width - 1, '~'));
}

}  // namespace

std::string render(const Diagnostic& diagnostic) {
  const bool is_error = diagnostic.severity == Diagnostic::Severity::Error;
  return fmt::format("{}: {}: {}\n{}", show(diagnostic.source->place(diagnostic.span)).text,
                     is_error ? "error" : "warning", show(diagnostic.message).text,
                     excerpt(*diagnostic.source, diagnostic.span));
}

void Diagnostics::error(const SourcePtr& source, Span span, std::string message) {
  add({Diagnostic::Severity::Error, source, span, std::move(message)});
}

void Diagnostics::warning(const SourcePtr& source, Span span, std::string message) {
  add({Diagnostic::Severity::Warning, source, span, std::move(message)});
}

void Diagnostics::add(Diagnostic diagnostic) {
  if (!seen_.emplace(diagnostic.source.get(), diagnostic.span.begin, diagnostic.message).second)
    return;
  if (diagnostic.severity == Diagnostic::Severity::Error) ++error_count_;
  all_.push_back(std::move(diagnostic));
}

void Diagnostics::throw_if_errors() const {
  if (error_count_ == 0) return;
  std::map<const Source*, std::size_t> file_order;
  std::multimap<std::pair<std::size_t, std::uint32_t>, const Diagnostic*> ordered;
  for (const Diagnostic& diagnostic : all_) {
    const auto file = file_order.emplace(diagnostic.source.get(), file_order.size()).first;
    ordered.emplace(std::pair(file->second, diagnostic.span.begin), &diagnostic);
  }
  std::string text;
  for (const auto& [place, diagnostic] : ordered) {
    if (!text.empty()) text += '\n';
    text += render(*diagnostic);
  }
  throw Error(text);
}

}  // namespace reknit::dsl
