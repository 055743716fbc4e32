#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "dsl/ir/expr.h"
#include "dsl/sema/static_type.h"

namespace reknit::dsl {

/// A built-in function or attribute. `x.name(...)` is `name(x, ...)`, as it is for ops.
struct BuiltinName {
  enum class Form : std::uint8_t { Function, Attribute };

  std::string_view name;
  Builtin builtin;
  Form form;
  std::uint8_t least;  // Arguments, the receiver included.
  std::uint8_t most;
  StaticType first;
  StaticType result;
};

std::span<const BuiltinName> builtin_names();
const BuiltinName* find_builtin(std::string_view name, BuiltinName::Form form);

}  // namespace reknit::dsl
