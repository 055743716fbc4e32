#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/io/pt2/module_stacks.h"

namespace reknit::engine::pt2 {

/// The calls of modules, as `torch.export.unflatten` finds them in the main graph.
class ModuleTree {
 public:
  using CallId = Id<struct ModuleCallTag>;

  struct Call {
    std::string entry;  // Of a module stack.
    CallId parent;
    std::size_t begin = 0;  // Its nodes, among those of the main graph.
    std::size_t end = 0;
    std::size_t own_nodes = 0;
    std::size_t children = 0;
    CallId set_apart_by;  // Itself or an ancestor, if it must not share a module with other calls.

    /// The key without the number of the call.
    std::string_view module_key() const;
    /// Empty, `@1`, `@2` and so on.
    std::string_view number() const;
    std::string_view path() const;
  };

  ModuleTree(const Program& program, const ModuleStacks& stacks);

  const Call& operator[](CallId call) const { return calls_[call]; }
  /// By its name in `module_call_graph`; none if it has no nodes.
  CallId find(std::string_view name) const;
  CallId innermost(NodeId node) const { return places_[node].call; }
  bool contains(CallId call, NodeId node) const;
  std::span<const NodeId> nodes(CallId call) const;
  /// The values that enter or leave the call.
  std::vector<ValueId> crossings(CallId call) const;

  /// PyTorch runs one call's graph for all calls of a module that look alike, and does not look
  /// into their submodules to tell. So a call that was rewritten otherwise gets keys of its own.
  void set_unlike_calls_apart(ModuleStacks& stacks);

 private:
  struct Place {
    CallId call;
    std::size_t position = -1;
  };

  bool leaves(CallId call, ValueId value) const;
  bool are_alike(CallId a, CallId b) const;
  std::string stack_of(CallId call) const;

  const Program* program_;
  IdVector<CallId, Call> calls_;
  std::unordered_map<std::string, CallId> by_name_;
  std::vector<NodeId> nodes_;
  IdVector<NodeId, Place> places_;
};

/// False if no module is called twice, which takes far less time to see than making the tree.
bool may_repeat_modules(const Program& program);

}  // namespace reknit::engine::pt2
