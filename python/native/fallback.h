#pragma once

#include "engine/passes/fold/fallback.h"
#include "python/native/mirror.h"

namespace reknit::python {

/// Has Python compute the calls that reknit has no kernel for.
///
/// The host's `evaluate` takes a ListedCall and its operands by index, each a literal or `(bytes,
/// layout)`. It gives None, or for each result a literal or `(Storage, tensor)`.
class PythonEvaluator final : public engine::FallbackEvaluator {
 public:
  PythonEvaluator(Mirror& mirror, nb::handle host) : mirror_(mirror), host_(host) {}

  bool covers(const engine::Graph& /*graph*/, engine::NodeId /*node*/) override { return true; }
  std::optional<std::vector<engine::Contents>> evaluate(
      const engine::Graph& graph, engine::NodeId node,
      std::span<const engine::Contents> operands) override;

 private:
  static nb::object lend(const engine::Contents& contents);
  std::optional<engine::Contents> borrow(nb::handle result);

  Mirror& mirror_;
  nb::handle host_;
};

}  // namespace reknit::python
