#include "engine/io/pt2/module_tree.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <tuple>

#include <fmt/format.h>

namespace reknit::engine::pt2 {
namespace {

/// Pairs the values of two calls of a module, one to one. State pairs only with itself.
class ValuePairing {
 public:
  explicit ValuePairing(const Program& program) : program_(&program) {}

  bool pair(Arguments a, Arguments b) {
    return std::ranges::equal(a, b, [&](const Datum& x, const Datum& y) { return pair(x, y); });
  }

 private:
  bool pair(const Datum& a, const Datum& b) {
    if (a.is_list() && b.is_list()) return pair(a.items(), b.items());
    if (!a.is_value() || !b.is_value()) return a == b;
    if (program_->state_of(a.id()) != nullptr || program_->state_of(b.id()) != nullptr)
      return a.id() == b.id();
    return forward_.try_emplace(a.id(), b.id()).first->second == b.id() &&
           backward_.try_emplace(b.id(), a.id()).first->second == a.id();
  }

  const Program* program_;
  std::unordered_map<ValueId, ValueId> forward_;
  std::unordered_map<ValueId, ValueId> backward_;
};

}  // namespace

std::string_view ModuleTree::Call::module_key() const {
  return std::string_view(entry).substr(0, entry.find_first_of("@,"));
}

std::string_view ModuleTree::Call::number() const {
  return std::string_view(entry).substr(0, entry.find(',')).substr(module_key().size());
}

std::string_view ModuleTree::Call::path() const {
  const std::string_view rest = std::string_view(entry).substr(entry.find(',') + 1);
  return rest.substr(0, rest.find(','));
}

ModuleTree::ModuleTree(const Program& program, const ModuleStacks& stacks) : program_(&program) {
  const Graph& graph = program.graph;
  places_.grow_to(graph.node_capacity());
  std::vector<CallId> open;
  for (const NodeId node : graph.nodes(Graph::kMain)) {
    if (!graph.is_call(node)) continue;
    const auto placed = stacks.find(node);
    const std::string stack =
        placed != stacks.end() ? placed->second : module_stack(origin_of(program, node));
    CallId call;
    std::size_t depth = 0;
    for (const std::string_view entry : calls_in(stack)) {
      if (depth == open.size() || calls_[open[depth]].entry != entry) {
        if (call) ++calls_[call].children;
        open.resize(depth);
        open.push_back(calls_.push({std::string(entry), call, nodes_.size()}));
        const Call& opened = calls_[open.back()];
        by_name_.emplace(std::string(opened.path()).append(opened.number()), open.back());
      }
      call = open[depth++];
      calls_[call].end = nodes_.size() + 1;
    }
    open.resize(depth);
    if (call) ++calls_[call].own_nodes;
    places_[node] = {call, nodes_.size()};
    nodes_.push_back(node);
  }
}

ModuleTree::CallId ModuleTree::find(std::string_view name) const {
  const auto found = by_name_.find(std::string(name));
  return found == by_name_.end() ? CallId() : found->second;
}

bool ModuleTree::contains(CallId call, NodeId node) const {
  return calls_[call].begin <= places_[node].position && places_[node].position < calls_[call].end;
}

std::span<const NodeId> ModuleTree::nodes(CallId call) const {
  return std::span(nodes_).first(calls_[call].end).subspan(calls_[call].begin);
}

bool ModuleTree::leaves(CallId call, ValueId value) const {
  const Graph& graph = program_->graph;
  return std::ranges::any_of(graph.uses(value),
                             [&](UseId use) { return !contains(call, graph.user(use)); });
}

std::vector<ValueId> ModuleTree::crossings(CallId call) const {
  const Graph& graph = program_->graph;
  std::vector<ValueId> values;
  for (const NodeId node : nodes(call)) {
    for (const Use& use : graph.operands(node)) {
      if (!contains(call, graph.producer(use.value().id()))) values.push_back(use.value().id());
    }
    for (const Datum& result : graph.results(node)) {
      if (leaves(call, result.id())) values.push_back(result.id());
    }
  }
  return values;
}

bool ModuleTree::are_alike(CallId a, CallId b) const {
  const Graph& graph = program_->graph;
  ValuePairing values(*program_);
  const auto leave_alike = [&](const Datum& x, const Datum& y) {
    return leaves(a, x.id()) == leaves(b, y.id());
  };
  return std::ranges::equal(nodes(a), nodes(b), [&](NodeId x, NodeId y) {
    return &graph.op(x) == &graph.op(y) &&
           calls_[innermost(x)].path() == calls_[innermost(y)].path() &&
           values.pair(graph.arguments(x), graph.arguments(y)) &&
           values.pair(graph.results(x), graph.results(y)) &&
           std::ranges::equal(graph.results(x), graph.results(y), leave_alike);
  });
}

void ModuleTree::set_unlike_calls_apart(ModuleStacks& stacks) {
  // All that PyTorch is sure to compare, and what already keeps calls from sharing.
  using Outline = std::tuple<std::string_view, std::size_t, std::size_t, CallId>;
  std::map<Outline, CallId> earliest;
  for (std::size_t i = 0; i < calls_.size(); ++i) {
    const CallId id(i);
    Call& call = calls_[id];
    if (!call.parent) continue;
    call.set_apart_by = calls_[call.parent].set_apart_by;
    if (call.children == 0) continue;
    const Outline outline(call.module_key(), call.own_nodes, call.children, call.set_apart_by);
    const CallId first = earliest.try_emplace(outline, id).first->second;
    if (first != id && !are_alike(first, id)) call.set_apart_by = id;
  }
  for (const NodeId node : nodes_) {
    const CallId call = innermost(node);
    if (call && calls_[call].set_apart_by) stacks[node] = stack_of(call);
  }
}

std::string ModuleTree::stack_of(CallId call) const {
  std::vector<CallId> chain;
  for (; call; call = calls_[call].parent) chain.push_back(call);
  std::string stack;
  for (; !chain.empty(); chain.pop_back()) {
    const Call& each = calls_[chain.back()];
    stack += each.module_key();
    if (each.set_apart_by) {
      const Call& apart = calls_[each.set_apart_by];
      std::string mark = fmt::format("#{}{}", apart.path(), apart.number());
      std::ranges::replace(mark, '@', '#');
      stack += mark;
    }
    stack.append(each.entry, each.module_key().size()).push_back(';');
  }
  stack.pop_back();
  return stack;
}

bool may_repeat_modules(const Program& program) {
  return std::ranges::any_of(program.graph.nodes(Graph::kMain), [&](NodeId node) {
    const std::string_view text = origin_of(program, node).module_stack;
    for (auto at = text.find('@'); at != std::string_view::npos; at = text.find('@', at + 1)) {
      if (at + 1 < text.size() && std::isdigit(static_cast<unsigned char>(text[at + 1])) != 0)
        return true;
    }
    return false;
  });
}

}  // namespace reknit::engine::pt2
