#include "engine/io/pt2/metadata_writer.h"

#include <algorithm>

namespace reknit::engine::pt2 {
namespace {

constexpr std::string_view kInRootModule =
    R"({"nn_module_stack":"L__self__,,torch.nn.modules.module.Module"})";

}  // namespace

void MetadataWriter::write(JsonWriter& out, NodeId call, std::string_view path) {
  const Graph& graph = program_->graph;
  const std::string_view metadata = metadata_of(*program_, call);
  const auto stack = stacks_->find(call);
  const bool is_tagged = std::ranges::any_of(graph.results(call), [&](const Datum& result) {
    return program_->tags.contains(result.id());
  });
  const Tags common = is_tagged ? common_tags(call) : Tags();
  const std::string_view fallback = graph.block_of(call) == Graph::kMain ? kInRootModule : "{}";
  const std::string_view plain = metadata.empty() ? fallback : metadata;
  if (stack == stacks_->end() && common.empty()) {
    out.borrow(plain);
  } else {
    const std::string placed =
        stack == stacks_->end() ? std::string(plain) : with_module_stack(metadata, stack->second);
    out.raw(common.empty() ? placed : with_node_tags(placed, common));
  }
  if (!is_tagged) return;
  for (const Datum& result : graph.results(call)) note_tags(result.id(), path, common);
}

Tags MetadataWriter::common_tags(NodeId call) const {
  Tags common;
  const Arguments results = program_->graph.results(call);
  for (const Datum& result : results) {
    const auto own = program_->tags.find(result.id());
    if (own == program_->tags.end()) return {};
    if (&result == results.data()) common = own->second;
    std::erase_if(common, [&](const auto& tag) {
      const auto same = own->second.find(tag.first);
      return same == own->second.end() || same->second != tag.second;
    });
  }
  return common;
}

void MetadataWriter::note_tags(ValueId value, std::string_view path, const Tags& written) {
  const auto own = program_->tags.find(value);
  if (own == program_->tags.end() || names_->values[value].empty()) return;
  for (const auto& tag : own->second) {
    if (written.contains(tag.first)) continue;
    value_tags_[std::string(path).append(names_->values[value])].insert(tag);
  }
}

std::string MetadataWriter::module_metadata() const {
  return with_value_tags(archive_->module_metadata, value_tags_);
}

}  // namespace reknit::engine::pt2
