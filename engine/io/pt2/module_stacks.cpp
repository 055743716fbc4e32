#include "engine/io/pt2/module_stacks.h"

#include <algorithm>
#include <optional>

#include "engine/io/pt2/json.h"
#include "engine/support/json_writer.h"

namespace reknit::engine::pt2 {
namespace {

/// The stack of the calls that both are in.
std::string shared_calls(std::string_view a, std::string_view b) {
  const std::vector<std::string_view> calls = calls_in(a);
  const std::vector<std::string_view> others = calls_in(b);
  const auto end = std::ranges::mismatch(calls, others).in1;
  return end == calls.begin() ? "" : std::string(a.begin(), end[-1].end());
}

/// Origins are numbered in the order of the file, so they show which new nodes are out of order.
class ModulePlacer {
 public:
  ModulePlacer(const Program& program, const Archive& archive)
      : program_(&program), graph_(&program.graph), archive_(&archive) {}

  ModuleStacks run() {
    for (const NodeId node : graph_->nodes(Graph::kMain)) {
      if (!graph_->is_call(node)) continue;
      place(node);
      previous_ = node;
    }
    return std::move(stacks_);
  }

 private:
  void place(NodeId node) {
    const OriginId origin = graph_->origin(node);
    if (metadata_of(*program_, node).empty()) {
      if (std::string stack = stack_of(previous_); !stack.empty()) stacks_[node] = std::move(stack);
    } else if (program_->is_original(node) || is_in_order(node)) {
      latest_ = origin;
      if (std::optional<std::string> stack = stack_of_holder(node)) stacks_[node] = *stack;
    } else {
      place_between(node, next_original(node));
    }
  }

  bool is_in_order(NodeId node) {
    const NodeId next = next_original(node);
    const OriginId origin = graph_->origin(node);
    return latest_ <= origin && (!next || origin <= graph_->origin(next));
  }

  /// Leaves the node in as many of its calls as reach to a neighbour, and in all that span it.
  void place_between(NodeId node, NodeId next) {
    const std::string own = stack_of(node);
    const std::string before = stack_of(previous_);
    const std::string after = stack_of(next);
    std::string stack = std::max(shared_calls(before, after), shared_calls(before, own));
    if (std::string entered = shared_calls(own, after); entered.size() > stack.size()) {
      stack = std::move(entered);
      latest_ = graph_->origin(next);
    }
    if (stack != own && !stack.empty()) stacks_[node] = std::move(stack);
  }

  /// A node from a subgraph is where that subgraph was called, unless its own stack says more.
  std::optional<std::string> stack_of_holder(NodeId node) const {
    const OriginId origin = graph_->origin(node);
    const auto holder = archive_->subgraph_holders.upper_bound(origin);
    if (holder == archive_->subgraph_holders.end() || origin < holder->second) return std::nullopt;
    std::string outer = module_stack(archive_->origins[holder->first]);
    if (module_stack(origin_of(*program_, node)).starts_with(outer)) return std::nullopt;
    return outer;
  }

  std::string stack_of(NodeId node) const {
    if (!node) return {};
    if (const auto placed = stacks_.find(node); placed != stacks_.end()) return placed->second;
    if (metadata_of(*program_, node).empty()) return {};
    return stack_of_holder(node).value_or(module_stack(origin_of(*program_, node)));
  }

  /// The first call after `node` that was read from the file, if there is one.
  NodeId next_original(NodeId node) {
    if (!ahead_ || graph_->precedes(ahead_, node)) ahead_ = node;
    while (graph_->is_call(ahead_) && !program_->is_original(ahead_)) {
      if (!graph_->next(ahead_)) return {};
      ahead_ = graph_->next(ahead_);
    }
    return graph_->is_call(ahead_) ? ahead_ : NodeId();
  }

  const Program* program_;
  const Graph* graph_;
  const Archive* archive_;
  ModuleStacks stacks_;
  NodeId previous_;
  NodeId ahead_;
  OriginId latest_{0};
};

}  // namespace

std::string module_stack(const Origin& origin) {
  const std::string_view quoted = origin.module_stack;
  if (quoted.empty()) return {};
  if (quoted.find('\\') == std::string_view::npos) return {quoted.begin() + 1, quoted.end() - 1};
  Arena text;
  return std::string(JsonDocument::of_copy(quoted, "metadata", text).root().text());
}

std::string with_module_stack(std::string_view metadata, std::string_view stack) {
  Arena text;
  const JsonDocument document =
      JsonDocument::of_copy(metadata.empty() ? "{}" : metadata, "metadata", text);
  JsonWriter out;
  out.begin_object()
      .raw(document.root().members_except(kModuleStackKey))
      .key(kModuleStackKey)
      .text(stack);
  return out.end_object().take();
}

std::vector<std::string_view> calls_in(std::string_view stack) {
  std::vector<std::string_view> calls;
  while (!stack.empty()) {
    calls.push_back(stack.substr(0, stack.find(';')));
    stack.remove_prefix(std::min(stack.size(), calls.back().size() + 1));
  }
  return calls;
}

std::string_view metadata_of(const Program& program, NodeId node) {
  return origin_of(program, node).metadata;
}

ModuleStacks place_in_modules(const Program& program, const Archive& archive) {
  return ModulePlacer(program, archive).run();
}

}  // namespace reknit::engine::pt2
