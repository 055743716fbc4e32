#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/types/object.h"

namespace reknit::dsl {

/// What the program that loads rules offers them.
struct Host {
  struct Registration {
    std::string schema;
    std::uint64_t traits = 0;  // Those that the schema does not show.
  };

  /// For `extern def`, by name.
  std::map<std::string, std::shared_ptr<const engine::Object>, std::less<>> functions;
  /// The overloads of an op that needs no declaration. It may be empty.
  std::function<std::vector<Registration>(std::string_view space, std::string_view base)> registry;
};

}  // namespace reknit::dsl
