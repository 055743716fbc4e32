#pragma once

#include <string>
#include <vector>

#include "engine/tools/prove/term.h"

namespace reknit::engine::prove {

/// How much the solver is told. What is unsatisfiable in one is so in the later ones.
enum class Encoding : std::uint8_t {
  Values,  // As Linear, and an element is a constant. Its text is the same for all shapes.
  Linear,  // A product of unknowns is an uninterpreted function of them.
  Whole,
};

/// Formulas as SMT-LIB.
struct Query {
  std::string text;                // Declarations and assertions.
  std::vector<std::string> names;  // Of the terms that are wanted from a model.
  bool has_floats = false;
};

Query encode(const TermList& formulas, Encoding encoding, const TermList& wanted = {});

/// What the queries refer to.
std::string smt_preamble();

}  // namespace reknit::engine::prove
