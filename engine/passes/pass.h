#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/rewrite/rewriter.h"
#include "reknit/options.h"
#include "reknit/report.h"

namespace reknit::engine {

class FallbackEvaluator;
class StateDict;

/// The values of the passes' options, by `pass.option`.
using PassSettings = std::map<std::string, Datum, std::less<>>;

/// What a pass works with, for the length of one program's run.
struct PassContext {
  Rewriter& rewriter;
  const PassSettings& settings;
  const Options& options;
  Report& report;
  FallbackEvaluator* fallback;
  StateDict& state_dict;
  std::span<const Op* const> declared_ops;
};

/// A fixed-function transformation. It edits only through the rewriter.
class Pass {
 public:
  Pass() = default;
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  virtual ~Pass() = default;

  /// Deals with the whole program. It is called again after any edit, its own included, once the
  /// worklist is empty. It must have the analyses refreshed before it takes no for an answer.
  virtual void run() = 0;
  /// For a pass that `follows_edits`: deals with nodes that are new or have new operands, at a cost
  /// that does not depend on the size of the program. What it leaves, `run` must find.
  virtual void revisit(std::span<const NodeId> /*nodes*/) {}
  /// Called once, when the pipeline has come to rest.
  virtual void finish() {}
};

template <class Kind>
std::unique_ptr<Pass> make_pass(const PassContext& context) {
  return std::make_unique<Kind>(context);
}

struct PassInfo {
  struct Option {
    std::string_view name;
    std::string_view description;
    Datum default_value;
  };

  std::string_view name;
  std::string_view description;
  std::function<std::unique_ptr<Pass>(const PassContext& context)> make;
  std::vector<Option> options;
  bool follows_edits = false;
  bool runs_in_every_phase = false;  // Otherwise only in phase 0.
};

// Each is defined beside its pass.
PassInfo cse_pass();
PassInfo fold_pass();
PassInfo dce_pass();
PassInfo cond_predicate_pass();

/// In the order in which they run, after the rules. All are on by default.
inline constexpr std::array kPasses = {cse_pass, fold_pass, dce_pass, cond_predicate_pass};

}  // namespace reknit::engine
