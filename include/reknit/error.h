#pragma once

#include <stdexcept>

namespace reknit {

/// Bad input, bad usage or a failed write. The message names the file, the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace reknit
