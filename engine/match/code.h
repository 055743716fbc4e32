// A rule as the matcher, the index and the driver read it: plain records in one Image. Terms are
// registers, since a constant is a register that is bound from the start.
#pragma once

#include <array>
#include <cstdint>

#include "engine/interpret/bytecode.h"
#include "engine/match/plan.h"

namespace reknit::engine::code {

using OpId = std::uint32_t;
using Flag = std::uint32_t;

inline constexpr OpId kAnyOp = -1;

struct Step {
  using Kind = engine::Step::Kind;

  Kind kind = Kind::Guard;
  Register subject = kNoRegister;  // A call's result, an item, a list or a computed value.
  Register other = kNoRegister;  // The results that hold an item, a sibling, or a chain's operand.
  std::uint32_t detail = 0;      // A record of its kind, or the index of an item.
  const dsl::Constraint* constraint = nullptr;  // Only in code for the tools.
};

struct Argument {
  std::uint32_t position = 0;
  Register term = 0;
  Flag has_spellings = 0;  // It is a constant that may stand for another, as the dimension -1 does.
};

struct Form {
  OpId op = 0;
  Flag commuted = 0;
  Flag is_last = 0;  // Of those with its op.
  Ref<Argument> arguments;
  std::uint32_t rest_to = -1;
};

struct Call {
  Ref<Form> forms;
  Ref<Register> via;
  Register op = kNoRegister;
  Register rest = kNoRegister;
  std::uint32_t rest_from = 0;
  Flag is_open_ended = 0;  // Of a call of any op, whose one form has `kAnyOp`.
};

struct Chain {
  Ref<OpId> ops;  // None if they may be any.
  Register path = kNoRegister;
};

/// The pattern of a `matches`.
struct Probe {
  Ref<Step> steps;
  Register parameters = 0;
};

/// A Bloom filter of op ids.
struct OpFilter {
  static constexpr std::uint32_t kWords = 4;
  std::array<std::uint64_t, kWords> bits{};

  void add(OpId op) { bits[op / 64 % kWords] |= std::uint64_t{1} << (op % 64); }
  bool may_hold(OpId op) const { return ((bits[op / 64 % kWords] >> (op % 64)) & 1U) != 0; }
};

struct Alternative {
  OpFilter producers;  // Of the subject.
  Ref<Step> steps;
};

struct Choice {
  OpFilter producers;
  Ref<Alternative> alternatives;
};

struct Run {
  Ref<Step> body;
  Ref<Register> variables;
  Ref<Register> lists;
  Ref<Register> locals;
  Register from = kNoRegister;
  Register to = kNoRegister;
  Register item = kNoRegister;
};

struct Segment {
  dsl::Segment::Kind kind = dsl::Segment::Kind::Item;
  dsl::Run::Over over = dsl::Run::Over::Results;
  std::uint8_t to_end = 0;
  std::uint8_t only_items_follow = 0;
  Register term = kNoRegister;
  Run run;
};

struct List {
  Ref<Segment> segments;
};

struct Condition {
  Routine routine;
  Ref<char> limit;
};

/// Something that is true at each node where a rule matches, and is cheap to look up.
struct Test {
  // NOLINTNEXTLINE(performance-enum-size): a record in an image has no padding.
  enum class Kind : std::uint32_t {
    Op,       // The producer of a value is `key`.
    Literal,  // An argument has the hash `key`.
    Equal,    // What `routine` makes of a value has that hash,
    Between,  // or is an integer from `low` to `high`.
  };

  /// The value, by the arguments that lead to it from the anchor: a byte for each, from the lowest
  /// up, which holds its position and one more.
  std::uint64_t path = 0;
  std::uint64_t probe = 0;  // Equal for tests that look at the same thing.
  std::uint64_t key = 0;
  std::int64_t low = 0;
  std::int64_t high = 0;
  Routine routine;
  Register input = kNoRegister;
  Kind kind = Kind::Op;
};

/// One of the ways in which a rule can match.
struct Key {
  OpId anchor = 0;
  Ref<Test> tests;
};

struct Splice {
  Routine stretch;
  Routine finish;
  Register host = kNoRegister;  // None if the rule is no splice.
  Register list = 0;
  Register items = 0;
  Register targets = 0;
  std::uint32_t registers = 0;  // How many `finish` may use.
  std::uint32_t unused = 0;
};

struct Rule {
  Routine rewrite;
  Splice splice;
  Ref<Step> plan;
  FrameLayout frame;
  std::uint32_t slot_count = 0;
  Register anchor = 0;
  Flag starts_with_choice = 0;
  Flag starts_anywhere = 0;
  Flag unused = 0;
  Ref<Key> keys;
  Ref<OpId> ops;            // All that its pattern has, perhaps with `kAnyOp`,
  Ref<OpId> inner_ops;      // and those that are not the anchor's.
  Ref<Ref<char>> tag_keys;  // Those that its rewrite spells out.
};

}  // namespace reknit::engine::code
