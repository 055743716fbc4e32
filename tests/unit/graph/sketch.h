#pragma once

#include <array>
#include <string>
#include <vector>

#include "engine/graph/integrity.h"
#include "engine/graph/program.h"
#include "engine/ops/op_table.h"

namespace reknit::engine {

/// A program to build small graphs in, whose values are all float32[4].
struct Sketch {
  Program program;
  Graph& graph = program.graph;
  const Type* row = program.types.contiguous(DType::Float32, std::array{Size(4)});
  const Op& relu_op = builtin_op("aten.relu.default");

  Datum input(BlockId block = Graph::kMain) { return graph.add_input(block, row); }
  Datum relu(Datum x, BlockId block = Graph::kMain) {
    return graph.result(graph.append(block, relu_op, std::array{x}, std::array{row}));
  }
  Datum mul(Datum x, Datum y) {
    const Op& op = builtin_op("aten.mul.Tensor");
    return graph.result(graph.append(Graph::kMain, op, std::array{x, y}, std::array{row}));
  }
  /// A call without a schema that takes one argument of any kind.
  NodeId mystery(Datum argument, std::size_t result_count) {
    const Op& op = opaque_op("torch.ops.test.mystery.default", {{.name = "x"}}, {{.list = true}});
    return graph.append(Graph::kMain, op, std::array{argument}, std::vector(result_count, row));
  }
  NodeId stage_relu(Datum x) { return graph.stage(relu_op, std::array{x}, std::array{row}); }

  void finish(const std::vector<Datum>& outputs) {
    graph.set_outputs(Graph::kMain, outputs);
    program.signature.outputs.resize(outputs.size());
  }

  NodeId node(Datum value) const { return graph.producer(value.id()); }

  /// What the verifier reports, as one text.
  std::string faults() {
    std::string all;
    for (const std::string& fault : verify_thoroughly(program)) all += fault + "\n";
    return all;
  }
};

}  // namespace reknit::engine
