#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/types/datum.h"

namespace reknit::engine {

/// A type as a schema writes it.
struct SchemaType {
  enum class Base : std::uint8_t {
    Tensor,
    Int,  // `int` and `SymInt`.
    Float,
    Bool,
    Scalar,
    String,
    DType,
    Layout,
    MemoryFormat,
    Device,
    Any,  // Whatever reknit only passes through.
  };

  Base base = Base::Any;
  bool optional = false;
  bool list = false;
  bool optional_items = false;    // `Tensor?[]`
  bool symbolic = false;          // `SymInt`: it may be computed at run time.
  std::uint8_t fixed_length = 0;  // `int[2]`, which a lone integer fills.

  bool operator==(const SchemaType&) const = default;
};

struct Parameter {
  /// What an integer argument means, where that gives it several spellings.
  enum class Role : std::uint8_t {
    Plain,
    Dim,     // One or more dimensions of the first operand.
    NewDim,  // A dimension of a result that has one more than the first operand.
    Index,   // A position along the dimension that the `dim` argument names.
    Start,   // A slice's bounds along that dimension.
    End,
    Shape,     // A shape in which -1 stands for what is left.
    Expanded,  // A shape in which -1 keeps the operand's size.
  };

  std::string name;
  SchemaType type;
  std::optional<Datum> default_value;
  Role role = Role::Plain;
  bool keyword_only = false;
  bool written = false;  // `Tensor(a!)`
  bool aliased = false;  // `Tensor(a)` or `Tensor(a!)`: a result may share its storage.

  bool is_bound() const { return role == Role::Start || role == Role::End; }
};

enum class Trait : std::uint8_t {
  Opaque,       // No schema is known; the parameters are those that one call spelled.
  HigherOrder,  // Takes subgraphs. Also Opaque.
  Boundary,     // The pseudo-ops that stand for a graph's inputs and outputs.
  Declared,     // Its schema comes from a rule file, or from the host.
  Registered,   // It comes from the host, whose fake kernel gives the op's types.
  Sealed,       // It stands for Python that no rule can name.
  Literal,      // `tensor(data)`, until the run ends and its result becomes state.
  ScalarOp,     // Python arithmetic on symbolic scalars.
  Aten,         // It is in the table of ATen, and not just named like an op that is.
  Core,
  Pointwise,
  Commutative,  // In two arguments, at default settings. Not `maximum`: 0.0 and -0.0 tell it.
  Mutating,     // May write to an argument.
  Reshaping,    // Changes an argument's sizes or strides in place.
  Random,
  Assertion,
  Join,          // `cat`, `stack` and their other names.
  Splits,        // `split`, by one size or by a list of them.
  ViewCopy,      // `view_copy` and its kin.
  SeesStorage,   // Can reach beyond its operand's elements, as `as_strided` does.
  ReadsNoData,   // Needs only its operands' types: a pure view, `sym_size`, `zeros_like`.
  SeesStrides,   // Its values depend on its operand's strides.
  SeesIdentity,  // Acts on a tensor as an object: `requires_grad_`, or Python that may add a hook.
  StrictView,    // Raises where `reshape` would copy.
  MultiView,     // Returns several views, to which autograd forbids writing.
  LazyView,      // May set the conjugate or the negative bit.
  SavesResult,   // Autograd may keep its result for the backward pass.
  Squeezes,      // The rank of its result depends on which sizes are 1.
  ClampsSizes,   // The sizes that export records for it may not hold where a size is 0 or 1.
  Quantization,  // Quantizes, dequantizes or chooses how to.
  Steps,         // A step function of floats, such as `floor`.
  Monotone,      // Each element of such a step only rises, or only falls, with each operand's.
  RoundsOnce,    // As IEEE 754 says, or not at all; for plain arguments, at least.
  Selects,       // Each element of its result is one of an operand's.
  Grows,         // Its result may lie far beyond the range of its operands.
  Fills,         // With a number that it is given.
  Sums,          // It adds or subtracts its operands.
  AddsFirst,     // Its first operand is added to a product of the others.
  TakesNumbers,  // For its Tensor parameters.
  MovesData,     // It computes nothing, unless it converts.
  Converts,      // It may change the dtype or the device.
  Permutes,
  Detaches,
  Transposed,   // Of a convolution.
  NeedsPacked,  // Its kernel raises on some strides.
  Drops,        // A dropout, which outside training returns its operand.
  RandomInTraining,
  UpdatesStatistics,  // In training, though its schema marks nothing as written.
  HiddenEffect,
  HasEffects,      // For some arguments, at least.
  MayShare,        // A result may lie in memory that is not its own.
  HasSpellings,    // Several lists of arguments may mean one call.
  ReturnsTuple,    // Of a higher-order op: even if there is one result.
  TestsFirst,      // Its first subgraph returns a bare condition.
  Functionalizes,  // It calls an op that writes, on copies.
};

constexpr std::uint64_t bit_of(Trait trait) {
  return std::uint64_t{1} << static_cast<unsigned>(trait);
}

/// How a higher-order op calls its subgraphs, if that is known.
enum class Control : std::uint8_t {
  None,
  Cond,
  GradMode,
  Autocast,
  Loop,  // `while_loop`, `map` and `scan`, whose subgraphs see other values in each round.
};

enum class Arithmetic : std::uint8_t { None, Add, Subtract, Multiply, Divide, Negate };

struct Semantics;

/// One overload of an operator. Ops are immutable and interned. A Declared one lives as long as
/// rules or a graph hold it, and any other as long as the process.
struct Op {
  std::uint32_t id = 0;  // Dense, for tables that are indexed by op.
  std::string target;    // As an archive spells it: `torch.ops.aten.add.Tensor`, `_operator.mul`.
  std::string space;     // `aten`; `operator` for a ScalarOp; `higher_order`.
  std::string base;      // `add`
  std::string overload;  // `Tensor` or `default`; empty where there is none.
  std::string schema;    // As it was written, if the op is Declared.
  std::vector<Parameter> parameters;
  std::vector<SchemaType> returns;
  std::uint64_t traits = 0;
  Control control = Control::None;
  Arithmetic arithmetic = Arithmetic::None;
  /// How the shapes of a layer's tensors hang together, as in `mk,kn->mn`. A letter is a size, `*`
  /// is any number of them, and `~` lets the tensor broadcast.
  std::string_view shapes;
  std::weak_ptr<const Op> owner;         // Of a Declared op.
  const Semantics* semantics = nullptr;  // What the schema leaves out; private to `ops`.

  bool is(Trait trait) const { return (traits & bit_of(trait)) != 0; }
  template <std::same_as<Trait>... Traits>
  bool is_any(Traits... any) const {
    return (traits & (bit_of(any) | ...)) != 0;
  }
  /// Whether its results form a list or a tuple rather than one value.
  bool returns_many() const { return returns.size() > 1 || returns_list(); }
  bool returns_list() const { return returns.size() == 1 && returns.front().list; }
  /// `aten.add.Tensor`
  std::string name() const;
  /// As rules and graphs write it: `add`, `mylib.op`.
  std::string short_name() const;
  /// The 2 of `conv2d` or `max_pool2d_with_indices`.
  std::optional<std::size_t> spatial_rank() const;
  std::optional<std::size_t> position_of(std::string_view parameter) const;
};

/// As a rule would spell it. A value is `%` and its id, for want of a name.
std::string to_string(const Datum& datum);

}  // namespace reknit::engine
