#pragma once

#include <string_view>
#include <vector>

#include "engine/ops/op.h"

// PyTorch's operators. A schema is parsed when it is first asked for. All of this is thread-safe.

namespace reknit::engine {

/// By `Op::name()`: `aten.add.Tensor`, `operator.mul`.
const Op* find_op(std::string_view name);
/// The same for a name that is known to be in the table.
const Op& builtin_op(std::string_view name);
/// The ops of the table have the same id in every process, and that finds them.
bool has_fixed_id(const Op& op);
const Op& op_with_id(std::uint32_t id);
/// The part of its schema that follows the name; empty unless it is one of PyTorch's.
std::string_view signature_of(const Op& op);

/// By `Op::target`.
const Op* find_target(std::string_view target);

/// The overloads that `space.base` can mean in a rule or a graph, without those that take `out`.
/// The first that fits a call is the one that export emits: `add.Tensor` precedes `add.Scalar`, and
/// `aten.split` includes `split_with_sizes`.
std::vector<const Op*> overloads_of(std::string_view space, std::string_view base);
/// Every base name in a namespace, for suggestions.
std::vector<std::string_view> op_names(std::string_view space);

/// The op with this schema, in PyTorch's syntax. It is not added to the names above, so rule files
/// cannot disturb each other. Throws Error with the cause if the schema is malformed.
std::shared_ptr<const Op> declare_op(std::string_view schema, std::uint64_t traits = 0);
/// The namespace of `tensor` and `fake`, which rules call as if they were PyTorch's.
inline constexpr std::string_view kOwnSpace = "reknit";
const Op& fake_op();

/// An op without a schema, as one call spells it. Equal spellings give one op.
const Op& opaque_op(std::string_view target, std::vector<Parameter> parameters,
                    std::vector<SchemaType> returns);

/// Defines one input of a graph.
const Op& input_op();
/// Reads a graph's outputs, which are its one argument, a list.
const Op& output_op();

/// `view_copy` for `view`, and the reverse. Null if there is none.
const Op* copying_twin(const Op& view);
const Op* viewing_twin(const Op& view_copy);
/// `add.Tensor` for `add_.Tensor`. Null if there is none.
const Op* functional_twin(const Op& in_place);

}  // namespace reknit::engine
