#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "dsl/source/source.h"
#include "engine/support/function_ref.h"

namespace reknit::dsl {

struct Diagnostic {
  enum class Severity : std::uint8_t { Error, Warning };

  Severity severity = Severity::Error;
  SourcePtr source;
  Span span;
  std::string message;
};

/// `path:line:column: error: message`, then the source line and a caret under the span.
std::string render(const Diagnostic& diagnostic);

/// Gives the end of a message, such as the nearest name, which takes a search.
using Hint = engine::FunctionRef<std::string()>;

/// Collects a load's mistakes, so that they are all reported at once. Repeats are dropped.
class Diagnostics {
 public:
  void error(const SourcePtr& source, Span span, std::string message);
  /// Asks for the hint only as long as the errors are few enough to be shown.
  void error(const SourcePtr& source, Span span, std::string message, Hint hint);
  void warning(const SourcePtr& source, Span span, std::string message);

  std::size_t error_count() const { return error_count_; }
  const std::vector<Diagnostic>& all() const { return all_; }
  /// Throws Error with every diagnostic rendered, in source order, if one is an error.
  void throw_if_errors() const;

 private:
  /// False for a repeat.
  bool add(Diagnostic diagnostic);

  std::vector<Diagnostic> all_;
  std::set<std::tuple<const Source*, std::uint32_t, std::string>> seen_;
  std::size_t error_count_ = 0;
};

}  // namespace reknit::dsl
