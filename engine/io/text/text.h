#pragma once

#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/syntax/syntax.h"
#include "engine/graph/program.h"

// Programs as text. docs/graph-text.md describes the notation.

namespace reknit::engine {

/// Reads a `.graph` file. Throws Error with all of its mistakes, each at its place.
std::unique_ptr<Program> read_graph(const dsl::SourcePtr& source);

/// The same for a graph's body that declares its own inputs, such as a rule's `example:` section.
/// It may call `declared_ops` besides the ops of the table.
std::unique_ptr<Program> read_graph(const dsl::SourcePtr& source,
                                    std::span<const dsl::syntax::Statement> body,
                                    std::span<const Op* const> declared_ops = {});

struct PrintOptions {
  /// As `max_elements`, it leaves out nothing, not even a storage that cannot be read as a tensor.
  static constexpr std::size_t kAllData = std::numeric_limits<std::size_t>::max();

  bool all_types = false;         // Also write the result types that can be inferred.
  std::size_t max_elements = 64;  // The data of a larger storage is left out.
};

std::string print_graph(const Program& program, PrintOptions options = {});
/// The paths of the state whose data `print_graph` leaves out, one for each storage.
std::vector<std::string_view> omitted_data(const Program& program, PrintOptions options = {});

/// Prints parts of a program, with the names that `print_graph` gives its values at the time of
/// construction, which takes linear time. The program may be edited meanwhile: a value keeps its
/// name, and a new one gets a name that no other has had.
class NodePrinter {
 public:
  explicit NodePrinter(const Program& program);
  NodePrinter(const NodePrinter&) = delete;
  NodePrinter& operator=(const NodePrinter&) = delete;
  ~NodePrinter();

  /// `y = relu(x)`, `x: float32[4]` or `return y`. The node may have been erased.
  std::string line(NodeId node);
  /// As an argument would be written: `x`, `[a, b]`, `1.5`.
  std::string spell(const Datum& datum);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// As an annotation: `float32[4, 3](strides=[1, 4])`.
std::string print_type(const Type& type);

}  // namespace reknit::engine
