#pragma once

#include "engine/passes/catalog.h"
#include "engine/rewrite/rule_book.h"

namespace reknit::engine {

/// Runs the chosen rules and passes to their common fixed point.
class Pipeline {
 public:
  explicit Pipeline(const Options& options, Catalog::Extent extent = Catalog::Extent::Whole);

  const Catalog& catalog() const { return catalog_; }
  const RuleBook& book() const { return book_; }
  Rewriter::Options rewriter_options() const;

  /// `listener`, if there is one, hears of every edit.
  Report run(Program& program, RewriteListener* listener = nullptr) const;
  Report run(Program& program, RewriteListener* listener, const FoldHooks& hooks) const;

 private:
  Options options_;
  Catalog catalog_;
  RuleBook book_;
  bool folds_weights_;
};

}  // namespace reknit::engine
