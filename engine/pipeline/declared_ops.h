#pragma once

#include <span>
#include <vector>

#include "engine/graph/program.h"

namespace reknit::engine {

/// Gives the calls of unknown ops the schemas that rule files declare for them, so that rules can
/// match them and the gate knows their effects. A call that does not fit its schema stays unknown.
void adopt_declared_ops(Program& program, std::span<const Op* const> declared);

/// Adopts the declared ops. While it lives, a call that decomposition has wrapped in
/// `auto_functionalized` is also back to filling its buffers, so that one pattern matches both
/// forms.
///
/// Like a reader and a writer, it edits the graph while no rewriter does.
class DeclaredCalls {
 public:
  DeclaredCalls(Program& program, std::span<const Op* const> declared);
  DeclaredCalls(const DeclaredCalls&) = delete;
  DeclaredCalls& operator=(const DeclaredCalls&) = delete;
  /// Puts the wrappers of the calls that are still there back in their place.
  ~DeclaredCalls();

 private:
  struct Unwrapped {
    NodeId wrapper;
    NodeId call;
    /// For each operand of the wrapper, and then for each buffer, its position among the call's.
    std::vector<std::size_t> operands;
    std::vector<std::size_t> buffers;
  };

  void unwrap(NodeId wrapper, const Op& op);
  void wrap(const Unwrapped& unwrapped);

  Program& program_;
  Graph& graph_;
  std::vector<Unwrapped> unwrapped_;
};

}  // namespace reknit::engine
