#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "engine/ops/binding.h"
#include "engine/ops/effects.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/op_table.h"

namespace reknit::engine {

/// Makes arguments, and calls whose defaults are filled in.
class Calls {
 public:
  struct Bound {
    const Op& op;
    std::vector<Datum> arguments;
  };

  static Datum n(Size size) { return Datum::of(size); }

  Datum tensor(const std::vector<Size>& sizes, DType dtype = DType::Float32) {
    return value(types.contiguous(dtype, sizes));
  }
  Datum strided(const std::vector<Size>& sizes, const std::vector<Size>& strides) {
    return value(types.intern({.sizes = sizes, .strides = strides}));
  }
  Datum value(const Type* type) { return Datum::value(ValueId(values_++), type); }
  Datum list(const std::vector<Datum>& items) { return Datum::list(arena.copy<Datum>(items)); }
  Datum sizes(const std::vector<Size>& items) { return Datum::of(items, arena); }

  static Bound call(std::string_view name, std::vector<Datum> arguments) {
    const Op& op = builtin_op(name);
    while (arguments.size() < op.parameters.size()) {
      arguments.push_back(op.parameters[arguments.size()].default_value.value());
    }
    return {op, std::move(arguments)};
  }

  Types types;
  Arena arena;
  const Size batch = types.symbols().declare({.name = "s0", .min = 0});
  const Size length = types.symbols().declare({.name = "s1", .min = 2});

 private:
  std::size_t values_ = 0;
};

}  // namespace reknit::engine
