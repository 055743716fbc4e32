#pragma once

#include <string>

#include "engine/io/text/text.h"

namespace reknit::engine::picture {

/// The two short lines in a node's box. They are printable, but not escaped for any format.
struct Caption {
  std::string title;   // The op, or a name that says as much.
  std::string detail;  // The result's type, and its name unless the title is that.
};

Caption caption_of(const Graph& graph, NodeId node, NodePrinter& printer);

/// Printable text of at most about `bytes`, which ends in an ellipsis if it was longer.
std::string clipped(std::string_view text, std::size_t bytes);

}  // namespace reknit::engine::picture
