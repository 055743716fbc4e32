#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/symbolic/polynomial.h"
#include "engine/symbolic/symbols.h"

// What a Size that is not static points to. Private to the files that implement sizes.

namespace reknit::engine {
namespace symbolic {

/// Inclusive bounds. The extremes of the type stand for no bound at all.
struct Interval {
  static constexpr std::int64_t kNoLow = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t kNoHigh = std::numeric_limits<std::int64_t>::max();

  std::int64_t low = kNoLow;
  std::int64_t high = kNoHigh;
};

/// Which ranges an argument may rest on. Expressions are simplified with those of inputs alone, or
/// an assert could come to prove itself.
enum class Trust : std::uint8_t {
  Inputs,
  InputsAndAsserts,
  Records,  // Also what export assumed and nothing checks.
};

/// The function that `Symbols::unsure` applies.
constexpr std::string_view kUnsure = "Unsure";

}  // namespace symbolic

struct Expression {
  /// The five kinds from Polynomial to Max have only integer operands.
  enum class Kind : std::uint8_t { Symbol, Polynomial, FloorDiv, Mod, Min, Max, Opaque, Verbatim };

  // What identifies it.
  Kind kind = Kind::Opaque;
  std::string text;  // As in a Term.
  std::vector<Size> operands;
  symbolic::Polynomial polynomial;

  bool integer = true;  // Otherwise a float, a boolean or unknown, and no algebra applies.
  bool from_data = false;
  bool unsure = false;  // It has a part that `Symbols::unsure` made.
  const Symbol* symbol = nullptr;

  // Filled in when it is interned.
  Symbols::Table* table = nullptr;
  std::size_t id = 0;  // Increases with age, which gives an order that addresses would not.
  std::size_t depth = 1;
  std::size_t weight = 1;                    // Its size when written out as a tree.
  std::array<symbolic::Interval, 3> bounds;  // By Trust.

  mutable std::string spelling;  // The shortest `srepr` that it was parsed from.
};

struct Symbols::Table {
  /// Throws SizeError if the expression is too deep or too large to be walked recursively.
  Size intern(Expression expression);
  Size intern(symbolic::Polynomial polynomial);
  Size declare(Symbol symbol, bool integer);
  Size opaque(std::string_view function, std::span<const Size> operands);
  Size verbatim(std::string srepr, bool integer = false);

  struct Hash {
    std::size_t operator()(const Expression* expression) const;
  };
  struct Same {
    bool operator()(const Expression* a, const Expression* b) const;
  };

  std::deque<Expression> expressions;
  std::unordered_set<const Expression*, Hash, Same> index;
  std::deque<Symbol> symbols;
  std::map<std::string, Size, std::less<>> by_name;
};

namespace symbolic {

inline bool is_integer(Size size) { return size.is_static() || size.expression().integer; }

/// What PyTorch's naming says of a symbol: `s0` is the size of an input, `zuf0` a float.
bool names_input_size(std::string_view name);
bool names_float(std::string_view name);

}  // namespace symbolic
}  // namespace reknit::engine
