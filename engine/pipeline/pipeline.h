#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "engine/graph/program.h"
#include "engine/passes/fold/fallback.h"
#include "engine/passes/fold/settings.h"
#include "engine/pipeline/catalog.h"
#include "engine/rewrite/rule_book.h"

namespace reknit::engine {

/// What a host can do for one program that reknit cannot. Either may be null.
struct HostKernels {
  FallbackEvaluator* real = nullptr;
  FakeKernels* fake = nullptr;
};

/// Runs the chosen rules and passes to their common fixed point, in each phase.
class Pipeline {
 public:
  explicit Pipeline(const Options& options, Catalog::Extent extent = Catalog::Extent::Whole)
      : Pipeline(Catalog(options, extent)) {}
  explicit Pipeline(Catalog catalog);

  /// The same pipeline, in which every rule has its pattern and its rewrite.
  const Pipeline& for_tools() const;

  const Catalog& catalog() const { return catalog_; }
  const Definitions& definitions() const { return definitions_; }
  /// The rules of phase 0, or of another that has some.
  const RuleBook& book(int phase) const { return books_.at(phase); }
  bool has_phases() const { return books_.size() > 1; }
  Rewriter::Options rewriter_options(HostKernels kernels = {}) const;

  /// A warning for each glob of `keep` that names nothing in the program.
  std::vector<std::string> idle_globs(const Program& program) const;

  /// Why `fold` leaves a call in the graph, as a clause; empty if it would not. It edits nothing.
  std::string why_not_folded(Program& program, NodeId node, HostKernels kernels = {}) const;

  /// `listener`, if there is one, hears of every edit.
  Report run(Program& program, RewriteListener* listener = nullptr, HostKernels kernels = {}) const;

 private:
  void run_phases(const PassContext& context, RewriteListener* listener) const;

  Catalog catalog_;
  const Options& options_ = catalog_.options();
  std::map<int, RuleBook> books_;
  Definitions definitions_;
  FoldSettings fold_settings_;
  LoweringKeys lowering_keys_;
  mutable std::once_flag made_for_tools_;
  mutable std::unique_ptr<Pipeline> for_tools_;
};

}  // namespace reknit::engine
