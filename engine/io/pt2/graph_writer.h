#pragma once

#include <span>
#include <string>

#include "engine/io/pt2/argument_writer.h"
#include "engine/io/pt2/metadata_writer.h"
#include "engine/io/pt2/type_writer.h"

namespace reknit::engine::pt2 {

class GraphWriter {
 public:
  GraphWriter(const Program& program, const Archive& archive, const Paths& paths,
              const ModuleStacks& stacks, JsonWriter& out)
      : program_(&program),
        graph_(&program.graph),
        archive_(&archive),
        paths_(&paths),
        out_(&out),
        arguments_(out, names_),
        types_(archive),
        metadata_(program, archive, names_, stacks) {}

  /// Writes the main graph, with its outputs in the given order.
  void write(std::span<const std::size_t> output_order);

  // Once it is written.

  const Names& names() const { return names_; }
  std::string module_metadata() const { return metadata_.module_metadata(); }

 private:
  /// The block that is being written.
  struct Place {
    Scope scope;
    std::string path;  // What its names start with in the map of tags.
  };

  void write_block(BlockId block, Arguments outputs, std::string path, bool returns_bare);
  void write_call(NodeId call, Place& place);
  void write_inputs(NodeId call, Place& place);
  void write_subgraph(NodeId call, std::size_t position, Place& place);
  void write_outputs(NodeId call);
  void write_tables(BlockId block);
  void write_description(const Datum& value);

  const Program* program_;
  const Graph* graph_;
  const Archive* archive_;
  const Paths* paths_;
  JsonWriter* out_;
  Names names_;
  ArgumentWriter arguments_;
  TypeWriter types_;
  FlatMap<const Type*, std::string_view> descriptions_;  // Where the type alone decides.
  MetadataWriter metadata_;
  Arena spellings_;
};

}  // namespace reknit::engine::pt2
