#pragma once

#include <string>

#include "engine/pipeline/pipeline.h"

// Programs as pictures. Those that are laid out need Graphviz's `dot`, and throw Error without it.

namespace reknit::engine {

/// In Graphviz's language, with a cluster for each subgraph.
std::string print_dot(const Program& program);
/// A graph that is large, or has many long edges, is cut into sheets, one below the other.
std::string draw_svg(const Program& program);

/// Runs the pipeline on `program`, and gives one self-contained HTML page that shows it before and
/// after, with each firing.
std::string draw_comparison(Program& program, const Pipeline& pipeline);

}  // namespace reknit::engine
