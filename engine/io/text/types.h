#pragma once

#include <string>

#include "engine/graph/program.h"
#include "engine/io/text/literals.h"

// Symbols and types, read and printed. What is read throws a Mistake or a SizeError if it is wrong.

namespace reknit::engine::text {

/// Whether `expr` is `size(...)` or `from_data(...)`.
bool describes_symbol(const Expr& expr);
/// `description` may be Omitted.
void declare_symbol(const dsl::syntax::Name& name, const Expr& description, Program& program);
std::string print_symbol(const Symbol& symbol);

/// `requires_grad` is what a tensor has if its annotation does not say, where its dtype allows.
const Type* read_type(const Expr& annotation, const dsl::Source& source, Types& types,
                      bool requires_grad = false);
std::string print_type(const Type& type, bool requires_grad);

}  // namespace reknit::engine::text
