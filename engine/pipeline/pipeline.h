#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "engine/graph/program.h"
#include "engine/passes/fold/fallback.h"
#include "engine/passes/fold/settings.h"
#include "engine/pipeline/catalog.h"
#include "engine/rewrite/rule_book.h"

namespace reknit::engine {

/// Runs the chosen rules and passes to their common fixed point.
class Pipeline {
 public:
  explicit Pipeline(const Options& options, Catalog::Extent extent = Catalog::Extent::Whole)
      : Pipeline(Catalog(options, extent)) {}
  explicit Pipeline(Catalog catalog);

  /// The same pipeline, in which every rule has its pattern and its rewrite.
  const Pipeline& for_tools() const;

  const Catalog& catalog() const { return catalog_; }
  const RuleBook& book() const { return book_; }
  Rewriter::Options rewriter_options(FallbackEvaluator* fallback = nullptr) const;

  /// A warning for each glob of `keep` that names nothing in the program.
  std::vector<std::string> idle_globs(const Program& program) const;

  /// Why `fold` leaves a call in the graph, as a clause; empty if it would not. It edits nothing.
  std::string why_not_folded(Program& program, NodeId node) const;

  /// `listener`, if there is one, hears of every edit.
  Report run(Program& program, RewriteListener* listener = nullptr,
             FallbackEvaluator* fallback = nullptr) const;

 private:
  Catalog catalog_;
  const Options& options_ = catalog_.options();
  RuleBook book_;
  FoldSettings fold_settings_;
  LoweringKeys lowering_keys_;
  mutable std::once_flag made_for_tools_;
  mutable std::unique_ptr<Pipeline> for_tools_;
};

/// Gives the calls of unknown ops the schemas that rule files declare for them, so that rules can
/// match them and the gate knows their effects. A call that does not fit its schema stays unknown.
void adopt_declared_ops(Program& program, std::span<const Op* const> declared);

}  // namespace reknit::engine
