#include "bench/workloads.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "engine/graph/clone.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/op_table.h"
#include "engine/support/function_ref.h"
#include "reknit/error.h"

namespace reknit::bench {
namespace {

using namespace engine;  // NOLINT(google-build-using-namespace)
using Values = std::vector<Datum>;

Datum integer(std::size_t n) { return Datum::integer(static_cast<std::int64_t>(n)); }

/// Appends calls to one block of a program.
class Writer {
 public:
  explicit Writer(Program& program, BlockId block = Graph::kMain)
      : program_(program), block_(block) {}

  Datum input(std::initializer_list<std::size_t> shape, DType dtype = DType::Float32) {
    std::vector<Size> sizes;
    for (const std::size_t size : shape) sizes.emplace_back(static_cast<std::int64_t>(size));
    return program_.graph.add_input(block_, program_.types.contiguous(dtype, sizes));
  }

  Arguments results(std::string_view name, Values arguments) {
    const Op*& op = ops_[name];
    if (op == nullptr) op = &builtin_op("aten." + std::string(name));
    for (std::size_t i = arguments.size(); i < op->parameters.size(); ++i) {
      arguments.push_back(op->parameters[i].default_value.value_or(Datum()));
    }
    if (infer(*op, arguments, program_.types, types_) != Inference::Known)
      throw Error("a workload is ill-typed");
    return program_.graph.results(program_.graph.append(block_, *op, arguments, types_));
  }

  Datum operator()(std::string_view name, Values arguments) {
    return results(name, std::move(arguments)).front();
  }
  Datum relu(const Datum& x) { return (*this)("relu.default", {x}); }
  Datum neg(const Datum& x) { return (*this)("neg.default", {x}); }
  Datum add(const Datum& x, const Datum& y) { return (*this)("add.Tensor", {x, y}); }
  Datum cat(Arguments xs) { return (*this)("cat.default", {Datum::list(xs), integer(1)}); }
  Arguments split(const Datum& x, std::size_t width) {
    return results("split.Tensor", {x, integer(width), integer(1)});
  }

  void finish(const Values& outputs) {
    program_.graph.set_outputs(block_, outputs);
    if (block_ == Graph::kMain) program_.signature.outputs.resize(outputs.size());
  }

 private:
  Program& program_;
  BlockId block_;
  std::map<std::string_view, const Op*> ops_;
  std::vector<const Type*> types_;
};

// Each of these fills a program, and returns the number of calls that should be left.

/// It has one in-place op, off to the side, as nearly every real program has.
std::size_t chain(Program& program, std::size_t blocks, FunctionRef<Datum(Writer&, Datum)> block) {
  Writer w(program);
  Datum x = w.input({4, 8});
  const Datum aside = w("relu_.default", {w("abs.default", {x})});
  for (std::size_t i = 0; i < blocks; ++i) x = block(w, x);
  w.finish({x, aside});
  return 2;
}

std::size_t peephole(Program& program, std::size_t nodes) {
  const auto block = [](Writer& w, Datum x) { return w.add(w.relu(w.relu(w.neg(w.neg(x)))), x); };
  return chain(program, nodes / 5, block) + (nodes / 5 * 2);
}

std::size_t fusion(Program& program, std::size_t nodes) {
  const auto block = [](Writer& w, Datum x) {
    const Datum gated = w("mul.Tensor", {x, w("sigmoid.default", {x})});
    return w.relu(w.add(gated, w.neg(x)));
  };
  return chain(program, nodes / 5, block) + (nodes / 5 * 3);
}

/// Once the splits and cats have gone, the `relu`s merge too.
std::size_t blocks(Program& program, std::size_t nodes) {
  Writer w(program);
  Datum x = w.input({4, 16});
  for (std::size_t i = 0; i < nodes / 3; ++i) x = w.relu(w.cat(w.split(x, 2)));
  w.finish({x});
  return 1;
}

std::size_t wide(Program& program, std::size_t pieces) {
  Writer w(program);
  const Datum x = w.input({4, pieces});
  const Datum other = w.input({4, 1});
  const Arguments parts = w.split(x, 1);
  Values operands;
  for (std::size_t i = 0; i + 4 <= pieces; i += 4) {
    operands.insert(operands.end(), {parts[i], parts[i + 1], parts[i + 2], parts[i + 3], other});
  }
  w.finish({w.relu(w.cat(operands))});
  return (pieces / 4) + 2;
}

std::size_t fan(Program& program, std::size_t pieces) {
  Writer w(program);
  const Arguments parts = w.split(w.input({4, pieces}), 1);
  Values outputs;
  for (std::size_t i = 0; i + 4 <= pieces; i += 4)
    outputs.push_back(w.relu(w.cat(parts.subspan(i, 4))));
  w.finish(outputs);
  return pieces / 4 * 2;
}

/// One value with a user in every step.
std::size_t hub(Program& program, std::size_t nodes) {
  Writer w(program);
  const Datum x = w.input({4, 8});
  Datum total = w.input({4, 8});
  for (std::size_t i = 0; i < nodes / 2; ++i) total = w.add(total, w("alias.default", {x}));
  w.finish({total});
  return nodes / 2;
}

/// A chain of views, in which each firing makes the node that the next one needs.
std::size_t cascade(Program& program, std::size_t nodes) {
  Writer w(program);
  Datum x = w.input({nodes + 1});
  for (std::size_t i = 0; i < nodes; ++i) x = w("slice.Tensor", {x, integer(0), integer(1)});
  w.finish({w.relu(x)});
  return 2;
}

/// Each rung uses the one before twice, through duplicates that merge only after it has.
std::size_t ladder(Program& program, std::size_t nodes) {
  Writer w(program);
  Datum x = w.input({4, 8});
  for (std::size_t i = 0; i < nodes / 3; ++i) x = w.add(w.relu(x), w.relu(x));
  w.finish({x});
  return nodes / 3 * 2;
}

/// Many writes to one buffer, with a firing that reads it between each two.
std::size_t writes(Program& program, std::size_t nodes) {
  Writer w(program);
  const Datum buffer = w.input({4, 8});
  for (std::size_t i = 0; i < nodes / 4; ++i)
    w("add_.Tensor", {buffer, w.relu(w.relu(w.neg(buffer)))});
  w.finish({buffer});
  return nodes / 4 * 3;
}

std::size_t subgraphs(Program& program, std::size_t nodes) {
  using Base = SchemaType::Base;
  const Op& cond = opaque_op(
      "torch.ops.higher_order.cond",
      {{.type = {.base = Base::Tensor}}, {}, {}, {.type = {.base = Base::Tensor, .list = true}}},
      {{.base = Base::Tensor}});
  Writer w(program);
  const Datum flag = w.input({}, DType::Bool);
  Datum x = w.input({4, 8});
  const auto branch = [&] {
    const BlockId block =
        program.graph.add_block("branch_" + std::to_string(program.graph.block_capacity()));
    Writer inner(program, block);
    inner.finish({inner.relu(inner.neg(inner.neg(inner.input({4, 8}))))});
    return Datum::of(block);
  };
  for (std::size_t i = 0; i < nodes / 7; ++i) {
    const std::array arguments = {flag, branch(), branch(), Datum::list({&x, 1})};
    x = program.graph.result(
        program.graph.append(Graph::kMain, cond, arguments, std::array{&x.type()}));
  }
  w.finish({x});
  return nodes / 7 * 3;
}

/// A weight of its own for each step, with arithmetic on it to fold.
std::size_t weights(Program& program, std::size_t nodes) {
  Writer w(program);
  Values all;
  for (std::size_t i = 0; i < nodes / 2; ++i) {
    std::array<float, 8> numbers{};
    numbers.fill(static_cast<float>(i));
    const auto bytes = std::as_bytes(std::span(numbers));
    const Datum weight = all.emplace_back(w.input({numbers.size()}));
    program.signature.state[weight.id()] = {
        State::Kind::Parameter, "w" + std::to_string(i),
        std::make_shared<OwnedBlob>(std::vector(bytes.begin(), bytes.end())), &weight.type()};
  }
  Datum x = w.input({4, 8});
  for (const Datum& weight : all) x = w.add(x, w.neg(weight));
  w.finish({x});
  return nodes / 2;
}

}  // namespace

std::size_t repeat(Program& program, std::size_t nodes) {
  Graph& graph = program.graph;
  const std::size_t copies = std::max<std::size_t>(nodes / graph.call_count(), 1);
  const std::vector<NodeId> originals(graph.nodes(Graph::kMain).begin(),
                                      graph.nodes(Graph::kMain).end());
  Values outputs(graph.outputs(Graph::kMain).begin(), graph.outputs(Graph::kMain).end());
  for (std::size_t copy = 1; copy < copies; ++copy) {
    GraphBuilder builder(graph, program.types);
    Cloner cloner(graph, builder);
    for (const NodeId node : originals) {
      if (graph.is_call(node)) {
        cloner.clone(node);
      } else if (graph.results(node).empty()) {
        std::ranges::copy(cloner.copies_of(graph.outputs(Graph::kMain)),
                          std::back_inserter(outputs));
      } else if (program.state_of(graph.result(node).id()) == nullptr) {
        cloner.clone_input(graph.result(node).id());
      }
    }
  }
  Writer(program).finish(outputs);
  return copies;
}

Workload generate(std::string_view name, std::size_t size) {
  static const std::map<std::string_view, std::size_t (*)(Program&, std::size_t)> kGenerators = {
      {"peephole", peephole}, {"blocks", blocks}, {"wide", wide},
      {"fan", fan},           {"hub", hub},       {"cascade", cascade},
      {"ladder", ladder},     {"writes", writes}, {"subgraphs", subgraphs},
      {"weights", weights},   {"fusion", fusion},
  };
  const auto generator = kGenerators.find(name);
  if (generator == kGenerators.end()) throw Error("there is no workload " + std::string(name));
  Workload workload{std::make_unique<Program>()};
  workload.calls_after = generator->second(*workload.program, size);
  return workload;
}

}  // namespace reknit::bench
