#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/io/text/text.h"
#include "engine/pipeline/declared_ops.h"
#include "engine/pipeline/pipeline.h"

namespace reknit::engine {

/// What one transaction of the rewriter did.
struct Edit {
  std::string_view name;    // Of the rule or pass.
  std::uint64_t first = 0;  // The number of its first firing, as `--fuel` counts them, from 1.
  std::size_t count = 0;    // Many for a splice; none where a pass clears up after itself.
  int phase = 0;
  std::vector<NodeId> removed;
  std::vector<NodeId> added;
  std::vector<Replacement> replacements;
  std::vector<Tagging> tags;

  /// Whether it removed `node`, or replaced or tagged a result of it.
  bool touches(NodeId node, const Graph& graph) const;
};

/// Runs a pipeline on a program, and tells of each edit. A value keeps one name throughout.
class Tracer final : private RewriteListener {
 public:
  using Observer = std::function<void(const Edit&)>;

  Tracer(Program& program, const Pipeline& pipeline, HostKernels kernels = {});

  Program& program() const { return program_; }
  const Pipeline& pipeline() const { return pipeline_; }
  HostKernels kernels() const { return kernels_; }
  NodePrinter& printer() { return printer_; }
  /// `observer` is called after each edit, with the program as that left it.
  Report run(Observer observer);
  /// A heading, then a line for each node that went or came and for each value that gave way.
  std::string diff(const Edit& edit);

 private:
  void placed(NodeId node) override { edit_.added.push_back(node); }
  void replacing(const Replacement& change) override { edit_.replacements.push_back(change); }
  void erasing(NodeId node) override { edit_.removed.push_back(node); }
  void tagged(const Tagging& tagging) override { edit_.tags.push_back(tagging); }
  void fired(std::string_view name, std::size_t count) override;

  void entered(int phase) override { edit_.phase = phase; }

  Program& program_;
  DeclaredCalls declared_calls_;  // The pipeline would renew nodes behind the back of any listener.
  const Pipeline& pipeline_;
  HostKernels kernels_;
  NodePrinter printer_;
  Observer observer_;
  Edit edit_{.first = 1};
};

}  // namespace reknit::engine
