#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "reknit/diagnostic.h"

namespace reknit {

/// Bad input, bad usage or a failed write. The message names the file, the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  Error(const std::string& message, std::vector<Diagnostic> diagnostics)
      : std::runtime_error(message),
        diagnostics_(std::make_shared<std::vector<Diagnostic>>(std::move(diagnostics))) {}

  /// What the message says of rules or graph text, in source order. Empty for any other error.
  std::vector<Diagnostic> diagnostics() const {
    return diagnostics_ ? *diagnostics_ : std::vector<Diagnostic>();
  }

 private:
  std::shared_ptr<const std::vector<Diagnostic>> diagnostics_;  // So that copying cannot throw.
};

}  // namespace reknit
