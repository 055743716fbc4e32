#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "engine/pipeline/pipeline.h"
#include "engine/tools/explain/explanation.h"
#include "engine/tools/explain/trace.h"
#include "reknit/tools.h"

namespace reknit::engine {

/// The attempt of one rule at one node that came nearest to firing.
struct Attempt {
  enum class Stage : std::uint8_t { Pattern, Conditions, Gate, Fires };

  /// Greater is nearer.
  struct Progress {
    Stage stage = Stage::Pattern;
    std::size_t steps = 0;  // Calls that were matched, or conditions that held.
    bool is_close = false;  // The call is there, with other arguments or one node further on.
    std::size_t bindings = 0;

    auto operator<=>(const Progress&) const = default;
  };

  const dsl::Rule* rule = nullptr;
  Progress progress;
  NodeId anchor;
  std::vector<NodeId> nodes;  // The calls that it matched.
  Explanation explanation;
  std::string name;  // The anchor as it was then, in words.
  std::string location;

  bool fires() const { return progress.stage == Stage::Fires; }
  /// Whether it found nothing of the pattern but an op to start from.
  bool is_remote() const { return progress < Progress{Stage::Pattern, 1, true}; }
};

/// A rewriter's options for looking at a program as `pipeline` would, without changing it.
Rewriter::Options dry_run_options(const Pipeline& pipeline, HostKernels kernels = {});

/// The ops that `rule` starts from, and the nodes that have one.
std::vector<const Op*> anchor_ops(const CompiledRule& rule);
std::vector<NodeId> anchors_in(const Graph& graph, const CompiledRule& rule);

/// Tries each rule at each of its anchors, and changes nothing. If `focus` is a node, only the
/// attempts that reach it count. `take` gets each, with the position of its rule.
void survey(Tracer& tracer, std::span<const CompiledRule> rules, NodeId focus,
            FunctionRef<void(std::size_t, Attempt)> take);

/// What was asked about. The answer names the other: the nodes of a rule, or the rules of a node.
enum class Subject : std::uint8_t { Rule, Node };

/// Adds the few attempts that came nearest, a paragraph each. Those that ended in the same way
/// share one.
void add_nearest(std::vector<Attempt> attempts, Subject subject, reknit::Explanation& answer);

}  // namespace reknit::engine
