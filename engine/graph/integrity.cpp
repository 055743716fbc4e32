#include "engine/graph/integrity.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/graph/verifier.h"
#include "engine/ops/op_table.h"

namespace reknit::engine {
namespace {

class IntegrityCheck {
 public:
  explicit IntegrityCheck(Program& program)
      : program_(program),
        graph_(program.graph),
        reached_(graph_.node_capacity()),
        listed_(graph_.use_capacity()),
        held_(graph_.block_capacity()) {}

  std::vector<std::string> run() && {
    held_[Graph::kMain.index()] = true;
    for (pending_ = {Graph::kMain}; !pending_.empty();) {
      const BlockId block = pending_.back();
      pending_.pop_back();
      check_block(block);
    }
    check_totals();
    check_state();
    check_outputs();
    return std::move(faults_);
  }

 private:
  void fault(std::string text) { faults_.push_back(std::move(text)); }

  void fault(NodeId node, std::string_view text) { fault(describe_fault(graph_, node, text)); }

  void check_block(BlockId id) {
    const Block& block = graph_.block(id);
    std::vector<ValueId> inputs;
    NodeId previous;
    for (const NodeId node : graph_.nodes(id)) {
      if (reached_[node.index()]) {
        fault(node, "is linked twice");
        return;
      }
      check_place(node, previous, id);
      check_node(node);
      if (&graph_.op(node) == &input_op()) inputs.push_back(graph_.result(node).id());
      reached_[node.index()] = true;
      previous = node;
    }
    if (!previous || previous != block.last || &graph_.op(previous) != &output_op()) {
      fault(fmt::format("{}: the output node is not last", block.name));
    }
    if (inputs != block.inputs)
      fault(fmt::format("{}: the input nodes are not its inputs", block.name));
  }

  void check_place(NodeId node, NodeId previous, BlockId block) {
    if (!graph_.is_live(node)) fault(node, "is linked but not live");
    if (graph_.block_of(node) != block) fault(node, "is linked into another block");
    if (graph_.previous(node) != previous) fault(node, "has a wrong link to its predecessor");
    if (!previous) return;
    if (!graph_.precedes(previous, node)) fault(node, "does not rank above its predecessor");
    if (&graph_.op(previous) == &output_op()) fault(node, "follows the output node");
    if (&graph_.op(node) == &input_op() && graph_.is_call(previous)) fault(node, "follows a call");
  }

  void check_node(NodeId node) {
    check_operands(node);
    check_results(node);
    check_subgraphs(node);
    if (graph_.is_call(node)) ++calls_;
  }

  void check_operands(NodeId node) {
    const std::span<const Use> operands = graph_.operands(node);
    std::size_t count = 0;
    for_each_leaf(graph_.arguments(node), [&](const Datum& leaf) {
      if (leaf.kind() > Datum::Kind::Opaque)
        fault(node, "has an argument that only a rule may hold");
      if (!leaf.is_value()) return;
      if (count < operands.size() && operands[count].argument == &leaf &&
          operands[count].user == node) {
        check_operand(node, count, leaf);
      } else {
        fault(node, fmt::format("has no use for operand {}", count));
      }
      ++count;
    });
    if (count < operands.size()) fault(node, "has more uses than operands");
  }

  void check_operand(NodeId node, std::size_t position, const Datum& operand) {
    const auto reads = [&](std::string_view what) {
      fault(node, fmt::format("reads, as operand {}, {}", position, what));
    };
    if (operand.id().index() >= graph_.value_capacity()) {
      reads("a value that does not exist");
      return;
    }
    const NodeId producer = graph_.producer(operand.id());
    if (!graph_.is_live(producer)) {
      reads("a value of a node that is not live");
    } else if (graph_.block_of(producer) != graph_.block_of(node)) {
      reads("a value of another block");
    } else if (!reached_[producer.index()]) {
      reads("a value that is defined later");
    } else if (!listed_[graph_.operand(node, position).index()]) {
      reads("a value whose list of uses lacks it");
    }
    if (&operand.type() != &graph_.type(operand.id())) reads("a value with a stale type");
  }

  void check_results(NodeId node) {
    std::size_t uses = 0;
    for (const Datum& result : graph_.results(node)) {
      if (graph_.producer(result.id()) != node) fault(node, "has a result of another node");
      UseId previous;
      for (const UseId id : graph_.uses(result.id())) {
        const Use& use = graph_.use(id);
        if (listed_[id.index()] || use.previous != previous || use.value() != result) {
          fault(node, "has a broken list of uses");
          return;
        }
        if (!graph_.is_live(use.user)) fault(node, "lists a use by a node that is not live");
        listed_[id.index()] = true;
        previous = id;
        ++uses;
      }
    }
    if (uses != graph_.use_count(node)) fault(node, "has a wrong count of uses");
  }

  void check_subgraphs(NodeId node) {
    bool has_blocks = false;
    for_each_leaf(graph_.arguments(node), [&](const Datum& leaf) {
      if (!leaf.is(Datum::Kind::Block)) return;
      has_blocks = true;
      const BlockId inner = leaf.as_block();
      if (inner.index() >= held_.size() || held_[inner.index()]) {
        fault(node, "holds a subgraph that does not exist or is held twice");
        return;
      }
      if (graph_.block(inner).parent != node) fault(node, "is not the parent of its subgraph");
      held_[inner.index()] = true;
      pending_.push_back(inner);
    });
    if (has_blocks != graph_.has_blocks(node)) fault(node, "is wrong about having subgraphs");
  }

  void check_totals() {
    for (std::size_t i = 0; i < reached_.size(); ++i) {
      const NodeId node(i);
      if (graph_.is_live(node) && graph_.is_call(node) && !reached_[i]) {
        fault(node, "is live, but the main graph does not lead to it");
      }
    }
    if (calls_ != graph_.call_count()) {
      fault(fmt::format("the graph counts {} calls, but has {}", graph_.call_count(), calls_));
    }
  }

  bool is_main_input(ValueId value) const {
    if (value.index() >= graph_.value_capacity()) return false;
    const NodeId node = graph_.producer(value);
    return graph_.is_live(node) && &graph_.op(node) == &input_op() &&
           graph_.block_of(node) == Graph::kMain;
  }

  void check_state() {
    std::vector<std::string> strays;
    for (const auto& [input, state] : program_.signature.state) {
      if (!is_main_input(input)) strays.push_back(state.path);
    }
    std::ranges::sort(strays);
    for (const std::string& path : strays) {
      fault(fmt::format("the state `{}` is not an input of the main graph", path));
    }
  }

  void check_outputs() {
    const NodeId last = graph_.block(Graph::kMain).last;
    if (!last || &graph_.op(last) != &output_op()) return;
    const std::size_t count = graph_.outputs(Graph::kMain).size();
    if (count != program_.signature.outputs.size()) {
      fault(fmt::format("the main graph has {} outputs, but {} are described", count,
                        program_.signature.outputs.size()));
    }
    for (std::size_t i = 0; i < program_.signature.outputs.size(); ++i) {
      const Output& output = program_.signature.outputs[i];
      if (output.kind == Output::Kind::Mutation && !is_main_input(output.mutated)) {
        fault(fmt::format("output {} mutates what is not an input of the main graph", i));
      }
    }
  }

  Program& program_;
  const Graph& graph_;
  std::vector<bool> reached_;  // By node: the walk has passed it.
  std::vector<bool> listed_;   // By use: it is in the list of a value that the walk has passed.
  std::vector<bool> held_;     // By block: a call holds it.
  std::vector<BlockId> pending_;
  std::size_t calls_ = 0;
  std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> verify_thoroughly(Program& program) {
  const std::vector<std::string> faults = IntegrityCheck(program).run();
  return faults.empty() ? verify(program) : faults;
}

}  // namespace reknit::engine
