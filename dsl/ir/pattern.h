#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "dsl/ir/expr.h"

namespace reknit::dsl {

/// What one argument or item must be. Anything more involved is a slot with constraints of its own.
struct Term {
  enum class Kind : std::uint8_t { Any, Variable, Constant };

  Kind kind = Kind::Any;
  Slot slot = 0;
  engine::Datum constant;

  static Term of(Slot slot) { return {Kind::Variable, slot, {}}; }
  static Term of(engine::Datum constant) { return {Kind::Constant, 0, constant}; }
  bool is_variable() const { return kind == Kind::Variable; }
  bool names(Slot which) const { return is_variable() && slot == which; }
  /// Unbound if it may be anything.
  engine::Datum value_in(std::span<const engine::Datum> slots) const {
    if (is_variable()) return slots[slot];
    return kind == Kind::Constant ? constant : engine::Datum::unbound();
  }
};

struct Constraint;
struct Entity;

/// Constraints over slots. The matcher chooses an order for the structure; conditions follow it as
/// they are written.
struct Pattern {
  std::vector<Constraint> structure;
  std::vector<Constraint> conditions;
};

/// One op that a call in a pattern may be, with a term for each of its parameters.
struct Form {
  const engine::Op* op = nullptr;
  std::vector<Term> arguments;
  bool commuted = false;     // The first two terms changed places.
  std::size_t rest_to = -1;  // The end of the call's `rest`.
};

/// `result = op(...)`. The result is a value, a list of results, or the node itself if it has none.
struct CallOf {
  Slot result = 0;
  std::vector<Form> forms;  // None if it may be any op. Then:
  std::vector<Term> leading;
  bool open_ended = false;  // Otherwise further arguments must have their defaults.
  Term op;
  Term rest;  // The list of the arguments from `rest_from` on.
  std::size_t rest_from = 0;

  bool is_of_any_op() const { return forms.empty(); }
};

/// `result = chain(ops)(inner)`
struct ChainOf {
  Slot result = 0;
  Slot inner = 0;
  std::vector<const engine::Op*> ops;  // None if they may be any.
  Term path;                           // The list of its nodes, from the first to run.
};

/// `item = results[index]`
struct ResultOf {
  Slot item = 0;
  Slot results = 0;
  Term index;
};

/// Neighbouring items that each match `body`, while its loop variables step through a sequence.
struct Run {
  enum class Over : std::uint8_t {
    Results,   // for p in results[from:to]
    Range,     // for k in range(from, to)
    Pairwise,  // for a, b in pairwise(list)
    Lists,     // for p in list, or for p, q in zip(lists...)
  };

  Over over = Over::Results;
  std::vector<Slot> variables;
  std::vector<Term> lists;
  Term from;
  Term to;
  bool to_end = false;  // Over results with no upper bound written: it must reach the last.

  Slot item = 0;
  Pattern body;
  std::vector<Slot> locals;  // Bound afresh for each item. The body's other slots are shared.
};

struct Segment {
  enum class Kind : std::uint8_t { Item, Gap, Run };

  Kind kind = Kind::Item;
  Term term;  // The item, or the whole stretch.
  dsl::Run run;
};

/// `list = [segments...]`
struct ListOf {
  Slot list = 0;
  std::vector<Segment> segments;
};

/// `subject = a | b`, and the use of a named pattern.
struct OneOf {
  Slot subject = 0;
  std::vector<Pattern> alternatives;
  const Entity* named = nullptr;
  std::vector<Slot> arguments;  // Of a named one.
};

/// Binds `slot` to a computed value, or compares them if it is bound.
struct ValueOf {
  Slot slot = 0;
  Expr value;
};

/// A condition that must be proved.
struct Guard {
  Expr condition;
  std::string limit;  // The `@limit` option that it reads, as `set.option`.
};

struct Constraint {
  std::variant<CallOf, ChainOf, ResultOf, ListOf, OneOf, ValueOf, Guard> what;
  Place place;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&what);
  }
};

/// The pattern of a `matches`. It shares no slot with the rule around it.
struct Probe {
  Pattern pattern;
  Slot subject = 0;  // The other parameters follow it.
  Slot end = 0;      // Of its slots.
};

/// The slots that matching a constraint touches, each listed once.
struct Footprint {
  std::vector<Slot> binds;  // Bound or compared.
  std::vector<Slot> needs;  // Must be bound beforehand, for an expression reads them.
};

Footprint footprint(const Constraint& constraint);
Footprint footprint(const Expr& expr);

/// The slot that a call, a chain or one of a call's results gives.
std::optional<Slot> produced_by(const Constraint& constraint);
/// The same, or the subject of a choice.
std::optional<Slot> described_by(const Constraint& constraint);
bool is_produced(const Pattern& pattern, Slot slot);

/// The slot by which the pattern says what produces `slot`. After `name := ...` it is that name.
Slot described_as(const Pattern& pattern, Slot slot);

/// The ops that the producer of `slot` may have; absent if the pattern allows any.
std::optional<std::vector<const engine::Op*>> producer_ops(const Pattern& pattern, Slot slot);

/// Whether the pattern has a call of any op or a chain, and so may have a root of any op.
bool has_open_calls(const Pattern& pattern);

/// Calls `visit` on every constraint of `pattern`, those of alternatives and runs included.
template <class Visit>
void for_each_constraint(const Pattern& pattern, const Visit& visit) {
  for (const auto* part : {&pattern.structure, &pattern.conditions}) {
    for (const Constraint& constraint : *part) {
      visit(constraint);
      if (const auto* choice = constraint.as<OneOf>()) {
        for (const Pattern& alternative : choice->alternatives) {
          for_each_constraint(alternative, visit);
        }
      } else if (const auto* list = constraint.as<ListOf>()) {
        for (const Segment& segment : list->segments) for_each_constraint(segment.run.body, visit);
      }
    }
  }
}

}  // namespace reknit::dsl
