#pragma once

#include <optional>
#include <string>

#include "engine/io/text/literals.h"
#include "engine/io/text/overloads.h"

// Calls of ops without a schema: `higher_order.cond(p, yes, no, [x])`, and for any other target
// `unknown_op("torch.ops.mylib.f.default", "x")(a, dim=1)`, which names the positional parameters.
// The call itself, with the annotation of its results, gives the op its signature.

namespace reknit::engine::text {

bool is_opaque_callee(const Expr& callee);
/// `results` are the types in `annotation`, from left to right.
const Op& read_opaque_op(const Expr& call, const Spelled& spelled, const Expr& annotation,
                         std::span<const Type* const> results);
/// An empty list has to say what it is a list of: `int[]`.
std::optional<SchemaType> read_empty_list(const Expr& expr);

/// `arguments` are spelled already.
std::string print_opaque_call(const Op& op, std::span<const std::string> arguments);
/// The annotation that groups the types of the results as the op returns them.
std::string print_opaque_results(const Op& op, std::span<const std::string> types);

}  // namespace reknit::engine::text
