#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/definitions/definitions.h"
#include "engine/eval/tensor.h"
#include "engine/graph/graph.h"

// Computes the values of a part of a graph as eager PyTorch would.

namespace reknit::engine {

namespace eval {
class Scheduler;
}

/// What a value holds: a tensor, or a Bool, an Int, a Float or None.
using Contents = std::variant<Datum, Tensor>;

/// Whether the evaluator knows this op and the dtypes among its arguments. In-place and `_copy`
/// spellings count; ops that take subgraphs, draw random numbers or reshape in place do not.
bool has_kernel(const Op& op, Arguments arguments);
/// The same, where the body of an op may stand in for its kernel.
bool can_evaluate(const Op& op, Arguments arguments, const Definitions& definitions);

/// The `Op::name()` of every op with a kernel of its own, sorted.
std::vector<std::string_view> kernel_names();

struct Region {
  struct Given {
    ValueId value;
    Contents contents;
  };
  struct Wanted {
    ValueId value;
    Extents strides;  // Dense. Empty for a contiguous tensor, and for a scalar.
  };

  /// Calls, in the order in which they run.
  std::vector<NodeId> nodes;
  /// What the nodes read from outside. Tensors over one Blob alias each other. A value with a
  /// static type may be left out if only its type is read, as by `zeros_like` or `sym_size`.
  std::vector<Given> given;
  /// Each is delivered as it stands after the last node. A given value may be wanted too, which
  /// shows what the nodes wrote to it.
  std::vector<Wanted> wanted;
};

struct EvalFailure {
  enum class Kind : std::uint8_t {
    Raises,       // PyTorch would raise: an index is out of range, an assert fails.
    TooLarge,     // It would exceed the memory limit.
    Unsupported,  // No kernel covers the call, or its result is not defined.
  };

  NodeId node;
  Kind kind = Kind::Unsupported;
  std::string reason;
};

enum class Processor : std::uint8_t { Auto, Cpu, Cuda };

struct Evaluation {
  /// One for each wanted value; absent if it depends on a node that failed, through an operand or
  /// through a write. A tensor fills a storage of its own exactly, from offset 0.
  std::vector<std::optional<Contents>> values;
  /// The first causes, in order. Nodes that were skipped because of them are not listed.
  std::vector<EvalFailure> failures;
  Processor processor = Processor::Cpu;  // Where it ran.
};

struct EvaluatorOptions {
  /// Auto takes a GPU if there is one and the work repays the transfers. A region that is too
  /// large for the GPU runs on the CPU, even under Cuda.
  Processor processor = Processor::Auto;
  /// At most; 0 for one on each core. Small work starts none, and results never depend on it.
  int threads = 0;
  /// For the tensors that are alive together. Given ones do not count, nor results once delivered.
  std::size_t memory_limit = std::size_t{8} << 30U;
  /// For the ops that have no kernel. They must outlive the evaluator.
  const Definitions* definitions = &Definitions::prelude();
};

/// Keep one for many regions, and one for each thread.
class Evaluator {
 public:
  /// Throws Error with the reason if the options ask for CUDA and it cannot be used.
  explicit Evaluator(const EvaluatorOptions& options = {});
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator();

  /// Never writes to a given tensor: an in-place op works on a private copy of its storage. Types
  /// are inferred anew from the given tensors, so recorded sizes may be symbolic; a result that
  /// contradicts its recorded dtype or static sizes is a failure. Throws Error if a blob is
  /// damaged.
  Evaluation evaluate(const Graph& graph, const Region& region);

 private:
  std::unique_ptr<eval::Scheduler> scheduler_;
};

}  // namespace reknit::engine
