#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "engine/io/pt2/argument_reader.h"
#include "engine/io/pt2/module_tree.h"
#include "engine/io/pt2/readers.h"

namespace reknit::engine::pt2 {
namespace {

class PreservedCallReader {
 public:
  PreservedCallReader(const Program& program, Archive& archive)
      : graph_(&program.graph), archive_(&archive), tree_(program, {}) {
    for (const NodeId node : graph_->nodes(Graph::kMain)) {
      for (const Datum& value : graph_->results(node))
        values_[graph_->name(value.id())] = value.id();
    }
  }

  void read(Json signature, ModuleCall& call) {
    const ModuleTree::CallId id = tree_.find(call.path);
    call.is_preserved = true;
    for_each_name(signature, [&](Json name) {
      const auto found = values_.find(name.text());
      if (found == values_.end()) name.fail(fmt::format("`{}` is not defined", name.text()));
      const ValueId value = found->second;
      call.mentions.push_back(
          {name.text(), name.raw(), id && tree_.contains(id, graph_->producer(value))});
      const auto [named, is_new] = archive_->named_values.try_emplace(name.text());
      if (is_new) named->second = described(value);
    });
    std::ranges::sort(call.mentions, {}, [](const auto& mention) { return mention.json.data(); });
    if (!id) return;
    for (const ValueId value : tree_.crossings(id))
      call.crossings.insert(identity_of(*graph_, value));
  }

 private:
  NamedValue described(ValueId value) const {
    NamedValue named = {identity_of(*graph_, value)};
    for (const UseId use : graph_->uses(value)) {
      const NodeId user = graph_->user(use);
      if (graph_->is_call(user)) {
        named.uses.emplace_back(graph_->origin(user),
                                use.index() - graph_->operand(user, 0).index());
      } else {
        named.output = graph_->use(use).argument - graph_->outputs(Graph::kMain).data();
      }
    }
    return named;
  }

  const Graph* graph_;
  Archive* archive_;
  ModuleTree tree_;
  std::unordered_map<std::string_view, ValueId> values_;
};

}  // namespace

void read_module_calls(Json entries, const Program& program, Archive& archive) {
  std::optional<PreservedCallReader> preserved;
  std::unordered_set<std::string_view> paths;
  for (const Json entry : entries.items()) {
    ModuleCall& call =
        archive.module_calls.emplace_back(ModuleCall{entry["fqn"].text(), entry.raw()});
    const std::optional<Json> signature = entry.find("signature");
    if (!signature || call.path.empty()) continue;
    if (!paths.insert(call.path).second) entry.fail("the call has two signatures");
    if (!preserved) preserved.emplace(program, archive);
    preserved->read(*signature, call);
  }
}

}  // namespace reknit::engine::pt2
