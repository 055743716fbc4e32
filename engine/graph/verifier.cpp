#include "engine/graph/verifier.h"

#include <fmt/format.h>

#include "engine/graph/subgraphs.h"
#include "engine/ops/binding.h"
#include "engine/ops/infer/inference.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

std::string describe_with_strides(const Type& type) {
  std::string strides;
  for (const Size stride : type.strides)
    strides += (strides.empty() ? "" : ", ") + to_string(stride);
  return type.is_tensor() ? fmt::format("{} with strides [{}]", describe(type), strides)
                          : describe(type);
}

bool agrees_with_inferred(const Type& recorded, const Type& inferred) {
  // An archive may leave out a result that nothing reads.
  if (recorded.kind == Type::Kind::None) return true;
  if (recorded.kind != inferred.kind) return false;
  // Export simplifies scalars with guards that it does not record.
  if (recorded.is_scalar()) return !refuted(equal(recorded.scalar, inferred.scalar));
  // What is unsure claims nothing.
  if (!recorded.dtype_is_sure || !recorded.rank_is_sure() || !inferred.rank_is_sure()) return true;
  return interchangeable(recorded, inferred) &&
         (recorded.stride_certainty == Certainty::Guessed || same_steps(recorded, inferred));
}

std::string fault_in_types(Program& program, NodeId node, std::vector<const Type*>& inferred) {
  const Graph& graph = program.graph;
  const Inference answer = infer(graph.op(node), graph.arguments(node), program.types, inferred);
  if (answer == Inference::Invalid) return "is a call that PyTorch would reject";
  const Arguments results = graph.results(node);
  const bool gives_nothing =
      inferred.empty() && results.size() == 1 && results[0].type().kind == Type::Kind::None;
  if (answer != Inference::Known || gives_nothing) return {};
  if (results.size() != inferred.size())
    return fmt::format("has {} results, but gives {}", results.size(), inferred.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (agrees_with_inferred(results[i].type(), *inferred[i])) continue;
    return fmt::format("records result {} as {}, but gives {}", i,
                       describe_with_strides(results[i].type()),
                       describe_with_strides(*inferred[i]));
  }
  return {};
}

}  // namespace

std::string describe_fault(const Graph& graph, NodeId node, std::string_view text) {
  const std::string_view name =
      graph.results(node).empty() ? "" : graph.name(graph.result(node).id());
  return fmt::format("{}: node {}{}{} ({}) {}", graph.block(graph.block_of(node)).name,
                     node.index(), name.empty() ? "" : " ", name, graph.op(node).name(), text);
}

std::vector<std::string> verify(Program& program) {
  const Graph& graph = program.graph;
  std::vector<std::string> faults;
  std::vector<const Type*> inferred;
  for (const BlockId block : graph.live_blocks()) {
    // Under autocast, calls do not give the dtypes that their operands imply.
    const bool has_own_dtypes = is_autocast(graph, block);
    for (const NodeId node : graph.nodes(block)) {
      if (!graph.is_call(node)) continue;
      std::string fault = "has arguments that do not fit its schema";
      if (fits(graph.op(node), graph.arguments(node)))
        fault = has_own_dtypes ? "" : fault_in_types(program, node, inferred);
      if (!fault.empty()) faults.push_back(describe_fault(graph, node, fault));
    }
  }
  return faults;
}

}  // namespace reknit::engine
