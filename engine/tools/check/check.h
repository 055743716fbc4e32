#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dsl/sema/library.h"
#include "engine/pipeline/pipeline.h"
#include "reknit/options.h"
#include "reknit/tools.h"

// Whether a rule keeps the values of the graphs that it matches. docs/checking.md tells how.

namespace reknit::engine::check {

/// Loads the same rules again, with some options set.
using Reload = std::function<std::shared_ptr<const dsl::Library>(const dsl::Settings& settings)>;

/// `catalog` must outlive it.
Reload reloader(const Catalog& catalog);

/// Checks the rule that `Catalog::describe` gives as `rule`, in the company of its phase.
Verdict check_rule(const Pipeline& pipeline, const Stage::Rule& rule, const Bounds& bounds);

class Checker {
 public:
  /// `settings` are those that `library` was loaded with.
  Checker(const dsl::Library& library, dsl::Settings settings, Reload reload, const Bounds& bounds)
      : library_(library),
        settings_(std::move(settings)),
        reload_(std::move(reload)),
        bounds_(bounds) {}

  /// `rule` is one of the library's. If it runs among other rules, `company` holds them all, and
  /// the verdict warns of their shadows and loops. Throws Error for a mistake in its example.
  Verdict check(const dsl::Rule& rule, const RuleBook* company = nullptr) const;

 private:
  struct Twin {
    std::shared_ptr<const dsl::Library> library;
    const dsl::Rule& rule;
    dsl::Settings settings;
  };

  Verdict check_lowering(const dsl::Rule& rule, const RuleBook* company) const;
  Twin twin_of(const dsl::Rule& rule, dsl::Settings lowered) const;
  dsl::Settings lowered_options(const dsl::Rule& rule) const;

  const dsl::Library& library_;
  dsl::Settings settings_;
  Reload reload_;
  Bounds bounds_;
};

}  // namespace reknit::engine::check
