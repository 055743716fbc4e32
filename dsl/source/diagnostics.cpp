#include "dsl/source/diagnostics.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "engine/support/utf8.h"
#include "reknit/error.h"

namespace reknit::dsl {
namespace {

/// A long file of the wrong kind has a mistake on every line.
constexpr std::size_t kMostShown = 100;

/// The part of a line that is near `at`, since a graph's line can run to megabytes.
Span window(const Source& source, Span line, std::uint32_t at) {
  constexpr std::uint32_t kReach = 120;
  Span near{at - std::min(at - line.begin, kReach), at + std::min(line.end - at, kReach)};
  while (near.begin < at && !engine::starts_character(source.text()[near.begin])) ++near.begin;
  while (near.end < line.end && !engine::starts_character(source.text()[near.end])) ++near.end;
  return near;
}

}  // namespace

std::string excerpt(const Source& source, Span span) {
  const Span line = source.line_around(span);
  const Span near = window(source, line, span.begin);
  const std::string_view opening = near.begin > line.begin ? "..." : "";
  const auto width_of = [&](Span part) {
    return engine::display_width(engine::printable(source.text(part)));
  };
  const std::size_t column = opening.size() + width_of({near.begin, span.begin});
  const std::size_t width = width_of({span.begin, std::clamp(span.end, span.begin, near.end)});
  return fmt::format("{}{}{}\n{}^{}", opening, engine::printable(source.text(near)),
                     near.end < line.end ? "..." : "", std::string(column, ' '),
                     std::string(width == 0 ? 0 : width - 1, '~'));
}

std::string render(const Diagnostic& diagnostic) {
  constexpr std::array kWords = {"error", "warning", "note"};
  return fmt::format("{}: {}: {}\n{}", engine::printable(diagnostic.source->place(diagnostic.span)),
                     kWords.at(static_cast<std::size_t>(diagnostic.severity)),
                     engine::printable(diagnostic.message),
                     excerpt(*diagnostic.source, diagnostic.span));
}

reknit::Diagnostic publish(const Diagnostic& diagnostic) {
  const auto& [severity, source, span, message, code, notes] = diagnostic;
  reknit::Diagnostic copy{severity, std::string(code), source->locate(span), message};
  for (const Diagnostic& note : notes) copy.notes.push_back(publish(note));
  copy.text = render(diagnostic);
  return copy;
}

void Diagnostics::error(const SourcePtr& source, Span span, std::string message,
                        std::string_view code) {
  add({Diagnostic::Severity::Error, source, span, std::move(message), code});
}

void Diagnostics::unknown(const SourcePtr& source, Span span, std::string message, Hint hint) {
  if (add({Diagnostic::Severity::Error, source, span, std::move(message), "unknown-name"}) &&
      error_count_ <= kMostShown) {
    all_.back().message += hint();
  }
}

bool Diagnostics::add(Diagnostic diagnostic) {
  if (!seen_.emplace(diagnostic.source.get(), diagnostic.span.begin, diagnostic.message).second)
    return false;
  if (diagnostic.severity == Diagnostic::Severity::Error) ++error_count_;
  all_.push_back(std::move(diagnostic));
  return true;
}

void Diagnostics::throw_if_errors() const {
  if (error_count_ == 0) return;
  std::map<const Source*, std::size_t> file_order;
  std::multimap<std::pair<std::size_t, std::uint32_t>, const Diagnostic*> ordered;
  for (const Diagnostic& diagnostic : all_) {
    const auto file = file_order.emplace(diagnostic.source.get(), file_order.size()).first;
    ordered.emplace(std::pair(file->second, diagnostic.span.begin), &diagnostic);
  }
  // Warnings never crowd out an error.
  std::string text;
  std::vector<reknit::Diagnostic> shown;
  std::map<Diagnostic::Severity, std::size_t> counts;
  for (const auto& [place, diagnostic] : ordered) {
    if (++counts[diagnostic->severity] > kMostShown) continue;
    if (!text.empty()) text += '\n';
    text += shown.emplace_back(publish(*diagnostic)).text;
  }
  if (error_count_ > kMostShown) {
    text += fmt::format("\nthese are the first {} of {} errors", kMostShown, error_count_);
  }
  throw Error(text, std::move(shown));
}

}  // namespace reknit::dsl
