#include "engine/io/pt2/module_plan.h"

#include <algorithm>
#include <map>

#include "engine/io/pt2/module_tree.h"

namespace reknit::engine::pt2 {
namespace {

bool is_as_read(const Program& program, const Archive& archive) {
  const Graph& graph = program.graph;
  return graph.call_count() == archive.call_count &&
         std::ranges::all_of(graph.nodes(Graph::kMain), [&](NodeId node) {
           return !graph.is_call(node) || program.is_original(node);
         });
}

bool lies_within(std::string_view path, std::string_view module) {
  return path.starts_with(module) && (path.size() == module.size() || path[module.size()] == '.');
}

/// Finds what has become of a value: whatever its users now read, or else the heir to its name.
class ValueTracker {
 public:
  ValueTracker(const Program& program, const Archive& archive) : program_(&program) {
    const Graph& graph = program.graph;
    for (const NodeId node : graph.nodes(Graph::kMain)) {
      if (program.is_original(node)) survivors_.emplace(graph.origin(node), node);
      for (const Datum& value : graph.results(node))
        values_.emplace(identity_of(graph, value.id()), value.id());
    }
    if (container_of(program)->keeps_call_signature &&
        program.signature.outputs.size() == archive.output_count) {
      outputs_ = graph.outputs(Graph::kMain);
    }
  }

  ValueId find(const NamedValue& value) const {
    for (const auto& [origin, position] : value.uses) {
      const auto user = survivors_.find(origin);
      if (user == survivors_.end()) continue;
      const std::span<const Use> operands = program_->graph.operands(user->second);
      if (position < operands.size()) return operands[position].value().id();
    }
    if (value.output && !outputs_.empty() && outputs_[*value.output].is_value())
      return outputs_[*value.output].id();
    const auto heir = values_.find(value.identity);
    return heir == values_.end() ? ValueId() : heir->second;
  }

 private:
  const Program* program_;
  std::unordered_map<OriginId, NodeId> survivors_;
  std::map<ValueIdentity, ValueId> values_;
  Arguments outputs_;
};

class SignatureChecker {
 public:
  SignatureChecker(const Program& program, const Archive& archive, const ModuleTree& tree,
                   ModulePlan& plan)
      : program_(&program), archive_(&archive), tree_(&tree), plan_(&plan) {}

  void run() {
    for (const ModuleCall& call : archive_->module_calls) {
      if (call.is_preserved) preserved_.insert(call.module());
    }
    for (const auto& [input, state] : program_->signature.state) {
      if (archive_->configs[folder_of(state.kind)].items.contains(state.path)) continue;
      if (const std::string_view home = home_of(input); !home.empty()) plan_->homes[input] = home;
    }
    for (const ModuleCall& call : archive_->module_calls) {
      if (call.is_preserved && !holds(call)) plan_->lost.insert(call.module());
    }
  }

 private:
  /// The innermost module with a signature that has all the uses of a value.
  std::string_view home_of(ValueId value) const {
    const Graph& graph = program_->graph;
    if (!graph.is_used(value)) return {};
    for (auto call = tree_->innermost(graph.user(*graph.uses(value).begin())); call;
         call = (*tree_)[call].parent) {
      const std::string_view path = (*tree_)[call].path();
      const auto is_inside = [&](UseId use) {
        const ModuleTree::CallId user = tree_->innermost(graph.user(use));
        return user && lies_within((*tree_)[user].path(), path);
      };
      if (preserved_.contains(path) && std::ranges::all_of(graph.uses(value), is_inside))
        return path;
    }
    return {};
  }

  bool holds(const ModuleCall& call) const {
    const ModuleTree::CallId id = tree_->find(call.path);
    if (!id || ((*tree_)[id].set_apart_by && (*tree_)[id].set_apart_by != id)) return false;

    const Graph& graph = program_->graph;
    std::unordered_map<ValueId, std::string_view> named;
    for (const ModuleCall::Mention& mention : call.mentions) {
      const ValueId value = plan_->values.at(mention.name);
      if (!value || named.try_emplace(value, mention.name).first->second != mention.name)
        return false;
      const NodeId producer = graph.producer(value);
      if (mention.is_made_inside ? !tree_->contains(id, producer)
                                 : !graph.precedes(producer, tree_->nodes(id).front())) {
        return false;
      }
    }
    return std::ranges::all_of(tree_->crossings(id), [&](ValueId value) {
      const auto home = plan_->homes.find(value);
      return named.contains(value) || call.crossings.contains(identity_of(graph, value)) ||
             (home != plan_->homes.end() && lies_within(home->second, call.module()));
    });
  }

  const Program* program_;
  const Archive* archive_;
  const ModuleTree* tree_;
  ModulePlan* plan_;
  std::set<std::string_view> preserved_;
};

}  // namespace

ModulePlan plan_modules(const Program& program, const Archive& archive) {
  ModulePlan plan = {.stacks = place_in_modules(program, archive)};
  const bool preserves = std::ranges::any_of(archive.module_calls, &ModuleCall::is_preserved);
  if (preserves) {
    const ValueTracker tracker(program, archive);
    for (const auto& [name, value] : archive.named_values) plan.values[name] = tracker.find(value);
  }
  const bool finds_all =
      std::ranges::all_of(plan.values, [](const auto& item) { return bool{item.second}; });
  if (finds_all && is_as_read(program, archive)) return plan;
  if (!preserves && !may_repeat_modules(program)) return plan;

  ModuleTree tree(program, plan.stacks);
  tree.set_unlike_calls_apart(plan.stacks);
  if (preserves) SignatureChecker(program, archive, tree, plan).run();
  return plan;
}

}  // namespace reknit::engine::pt2
