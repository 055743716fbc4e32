#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/symbolic/size.h"

namespace reknit::engine {

struct Symbol {
  std::string name;
  std::optional<std::int64_t> min;  // Inclusive; absent if unbounded.
  std::optional<std::int64_t> max;
  std::optional<std::int64_t> hint;  // The example's size, which proves nothing.
  bool from_data = false;            // Its range holds only because the program asserts it.
  /// The bound that export traced with, where `min` is lower because nothing checks that one.
  std::optional<std::int64_t> recorded_min;

  /// PyTorch checks no lower bound of 2 or less, so such a size may be 0 or 1.
  void lower_unchecked_bound() {
    if (!from_data && min > 0 && min <= 2) recorded_min = std::exchange(min, 0);
  }
};

/// An expression of one of the forms that sympy has, taken apart one level deep.
struct Term {
  enum class Kind : std::uint8_t { Symbol, Sum, Product, Function, Verbatim };
  Kind kind = Kind::Symbol;
  std::string_view text;  // The symbol's name, sympy's name for the function, or a whole `srepr`.
  std::vector<Size> operands;
};

/// Owns a program's symbols and interns the expressions over them. Symbolic booleans and floats are
/// expressions too, so that every scalar has one.
class Symbols {
 public:
  Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols();

  /// Adds a symbol. Its range is fixed from then on, because expressions are simplified with it.
  Size declare(Symbol symbol);
  std::optional<Size> find(std::string_view name) const;
  /// In the order of declaration.
  std::vector<const Symbol*> declared() const;

  /// Applies a function by sympy's name: `FloorDiv`, `Max`, `Equality`. One that is not understood
  /// stays opaque, and equals only itself.
  Size apply(std::string_view function, std::span<const Size> operands);

  /// A value that tracing took to be `recorded`, but that may be anything. It equals only one with
  /// the same `key`.
  Size unsure(Size recorded, std::uint64_t key);
  /// `size` with what was recorded in the place of each part that is unsure.
  Size as_recorded(Size size);

  /// Reads sympy's `srepr`, or infix text, and declares the symbols that are new without a range.
  /// Throws Error on malformed text.
  Size parse(std::string_view text);

  struct Table;

 private:
  std::unique_ptr<Table> table_;
};

/// Takes apart a size that is not static.
Term decompose(Size size);

/// As sympy's `srepr`. An expression that was parsed keeps its spelling.
std::string to_srepr(Size size);
/// As Python would write it: `2*s0 + 1`, `s0 // 2`, `Max(1, u0)`. `Symbols::parse` reads it back.
std::string to_string(Size size);

/// Whether a size that is not static might yet be proved equal to some number.
bool may_be_fixed(Size size);

/// The value for the example inputs, if every symbol has a hint.
std::optional<std::int64_t> hint(Size size);
bool depends_on_data(Size size);
/// Whether a symbolic boolean holds, without relying on what the program's own asserts establish.
Truth holds(Size condition);

/// `less` over the ranges that export traced with.
Truth less_as_recorded(Size a, Size b);

/// A size that equals `size` whenever a tensor of this shape is not empty, in a form of which more
/// can be proved: `s0` and `Max(1, s0)` become the same. It is for comparisons only.
Size assuming_elements(Size size, std::span<const Size> shape);

}  // namespace reknit::engine
