#include "dsl/source/diagnostics.h"

#include <map>

#include <fmt/core.h>

#include "dsl/source/excerpt.h"
#include "engine/support/utf8.h"
#include "reknit/error.h"

namespace reknit::dsl {
namespace {

/// A long file of the wrong kind has a mistake on every line.
constexpr std::size_t kMostShown = 100;

}  // namespace

std::string render(const Diagnostic& diagnostic) {
  const bool is_error = diagnostic.severity == Diagnostic::Severity::Error;
  return fmt::format("{}: {}: {}\n{}", engine::printable(diagnostic.source->place(diagnostic.span)),
                     is_error ? "error" : "warning", engine::printable(diagnostic.message),
                     excerpt(*diagnostic.source, diagnostic.span));
}

void Diagnostics::error(const SourcePtr& source, Span span, std::string message) {
  add({Diagnostic::Severity::Error, source, span, std::move(message)});
}

void Diagnostics::error(const SourcePtr& source, Span span, std::string message, Hint hint) {
  if (add({Diagnostic::Severity::Error, source, span, std::move(message)}) &&
      error_count_ <= kMostShown) {
    all_.back().message += hint();
  }
}

void Diagnostics::warning(const SourcePtr& source, Span span, std::string message) {
  add({Diagnostic::Severity::Warning, source, span, std::move(message)});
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
  std::map<Diagnostic::Severity, std::size_t> counts;
  for (const auto& [place, diagnostic] : ordered) {
    if (++counts[diagnostic->severity] > kMostShown) continue;
    if (!text.empty()) text += '\n';
    text += render(*diagnostic);
  }
  if (error_count_ > kMostShown) {
    text += fmt::format("\nthese are the first {} of {} errors", kMostShown, error_count_);
  }
  throw Error(text);
}

}  // namespace reknit::dsl
