#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "dsl/ir/rule.h"
#include "engine/interpret/interpreter.h"

// What a rule's guards ask for, so that the search can aim at it.

namespace reknit::engine::check {

/// A `matches` about a name of the pattern, or about each of its users.
struct Wish {
  dsl::Expr matches;
  dsl::Slot about = 0;
  bool is_of_users = false;
};

/// What the conditions of a rule mention, wherever in it they stand.
struct Mentions {
  std::vector<Datum> constants;  // Each once, with the neighbours of integers.
  std::vector<std::string_view> tags;
  std::vector<Wish> wishes;
  bool constness = false;  // Whether one asks if a tensor is constant or stored.
  bool lengths = false;    // Whether one asks for the length of a list.
  bool ranks = false;      // Whether one asks for a rank or a shape.
};

Mentions mentions_of(const dsl::Rule& rule);

/// Whether it asks for the `value` of a constant.
bool reads_data(const dsl::Rule& rule);

bool looks_at_users(const dsl::Expr& expr);

/// How far `condition` is from holding: 0 if it holds, and at most 1. `n == 5` is nearer for 4 than
/// for 1, and a conjunction is nearer for each part that holds.
double shortfall(const dsl::Expr& condition, Interpreter& interpreter, std::span<Datum> slots);

}  // namespace reknit::engine::check
