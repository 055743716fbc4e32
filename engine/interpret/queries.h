#pragma once

#include "engine/interpret/interpreter.h"

// What builtins ask of ops, of metadata and of the host's objects. An unbound datum is the answer
// to what has none.

namespace reknit::engine {

/// An attribute of an op, or of a node's.
Datum about_op(dsl::Builtin attribute, const Datum& called, Environment& environment);

/// Of a value or a node, a key, and whether only its presence is asked for.
Datum metadata_of(Arguments arguments, Environment& environment);

/// An attribute, an item or a call of the first argument.
Datum ask_object(dsl::Builtin question, Arguments arguments, Environment& environment);

/// The list that a loop over it sees.
Datum items_of_object(const Datum& object, Environment& environment);

bool is_user_input(const Program& program, const Datum& datum);

/// Whether nothing about it waits for the program to run: no size of a tensor, no item of a list.
bool is_static(const Datum& datum);

}  // namespace reknit::engine
