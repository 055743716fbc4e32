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
  using Severity = reknit::Diagnostic::Severity;

  Severity severity = Severity::Error;
  SourcePtr source;
  Span span;
  std::string message;
  std::string_view code = "invalid";
  std::vector<Diagnostic> notes;
};

/// `path:line:column: error: message`, then the source line and a caret under the span.
std::string render(const Diagnostic& diagnostic);
/// As the API gives it, free of its source.
reknit::Diagnostic publish(const Diagnostic& diagnostic);

/// Gives the end of a message, such as the nearest name, which takes a search.
using Hint = engine::FunctionRef<std::string()>;

/// Collects a load's mistakes, so that they are all reported at once. Repeats are dropped.
class Diagnostics {
 public:
  /// False for a repeat.
  bool add(Diagnostic diagnostic);
  void error(const SourcePtr& source, Span span, std::string message,
             std::string_view code = "invalid");
  /// Of an unknown name. Asks for the hint only as long as the errors are few enough to be shown.
  void unknown(const SourcePtr& source, Span span, std::string message, Hint hint);
  /// Counts an error that follows from one already reported, and so needs no message.
  void follow_up() { ++follow_ups_; }

  std::size_t error_count() const { return error_count_ + follow_ups_; }
  const std::vector<Diagnostic>& all() const { return all_; }
  /// Throws Error with every diagnostic rendered, in source order, if one is an error.
  void throw_if_errors() const;

 private:
  std::vector<Diagnostic> all_;
  std::set<std::tuple<const Source*, std::uint32_t, std::string>> seen_;
  std::size_t error_count_ = 0;
  std::size_t follow_ups_ = 0;
};

/// The line on which `span` begins, and a second with a caret under the span.
std::string excerpt(const Source& source, Span span);

}  // namespace reknit::dsl
