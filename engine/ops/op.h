#pragma once

#include <cstdint>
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
};

enum class Trait : std::uint8_t {
  Opaque,       // No schema is known; the parameters are those that one call spelled.
  HigherOrder,  // Takes subgraphs. Also Opaque.
  Boundary,     // The pseudo-ops that stand for a graph's inputs and outputs.
  Declared,     // Its schema comes from a rule file.
  ScalarOp,     // Python arithmetic on symbolic scalars.
  Core,
  Pointwise,
  Commutative,  // In its first two arguments, when the others have their defaults.
  Mutating,     // May write to an argument.
  Reshaping,    // Changes an argument's sizes or strides in place.
  Random,
  Assertion,
  Join,          // `cat`, `stack` and their other names.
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
};

struct Semantics;

/// One overload of an operator. Ops are immutable and interned for the life of the process.
struct Op {
  std::uint32_t id = 0;  // Dense, for tables that are indexed by op.
  std::string target;    // As an archive spells it: `torch.ops.aten.add.Tensor`, `_operator.mul`.
  std::string space;     // `aten`; `operator` for a ScalarOp; `higher_order`.
  std::string base;      // `add`
  std::string overload;  // `Tensor` or `default`; empty where there is none.
  std::string schema;    // As it was written, if the op is Declared.
  std::vector<Parameter> parameters;
  std::vector<SchemaType> returns;
  std::uint32_t traits = 0;
  const Semantics* semantics = nullptr;  // What the schema leaves out; private to `ops`.

  bool is(Trait trait) const { return ((traits >> static_cast<unsigned>(trait)) & 1U) != 0; }
  /// Whether its results form a list or a tuple rather than one value.
  bool returns_many() const { return returns.size() > 1 || returns_list(); }
  bool returns_list() const { return returns.size() == 1 && returns.front().list; }
  /// `aten.add.Tensor`
  std::string name() const;
  std::optional<std::size_t> position_of(std::string_view parameter) const;
};

/// As a rule would spell it. A value is `%` and its id, for want of a name.
std::string to_string(const Datum& datum);

}  // namespace reknit::engine
