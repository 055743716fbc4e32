#pragma once

#include <string>
#include <string_view>

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/module_stacks.h"
#include "engine/io/pt2/names.h"
#include "engine/io/pt2/tags.h"
#include "engine/support/json_writer.h"

namespace reknit::engine::pt2 {

/// Writes the metadata of calls, and collects the tags that have no place in it.
class MetadataWriter {
 public:
  MetadataWriter(const Program& program, const Archive& archive, const Names& names,
                 const ModuleStacks& stacks)
      : program_(&program), archive_(&archive), names_(&names), stacks_(&stacks) {}

  /// `path` is what the names of the node's block start with in the map of tags.
  void write(JsonWriter& out, NodeId call, std::string_view path);
  void note_tags(ValueId value, std::string_view path, const Tags& written = {});
  /// Once all calls are written.
  std::string module_metadata() const;

 private:
  Tags common_tags(NodeId call) const;

  const Program* program_;
  const Archive* archive_;
  const Names* names_;
  const ModuleStacks* stacks_;
  TagsByName value_tags_;
};

}  // namespace reknit::engine::pt2
