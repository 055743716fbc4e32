#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "engine/explain/wording.h"
#include "engine/passes/pipeline.h"

namespace reknit::engine {

/// The attempt of one rule at one node that came nearest to firing.
struct Attempt {
  enum class Stage : std::uint8_t { Pattern, Conditions, Gate, Fires };

  /// Greater is nearer.
  struct Progress {
    Stage stage = Stage::Pattern;
    std::size_t steps = 0;  // Calls that were matched, or conditions that held.
    std::size_t bindings = 0;

    auto operator<=>(const Progress&) const = default;
  };

  Progress progress;
  NodeId anchor;
  std::vector<NodeId> nodes;  // The calls that it matched.
  Obstacle obstacle;          // Unless it fires.
  std::string location;       // The anchor as it was then, in words.

  bool fires() const { return progress.stage == Stage::Fires; }
};

/// A rewriter's options for looking at a program as `pipeline` would, without changing it.
Rewriter::Options dry_run_options(const Pipeline& pipeline);

/// Tries `rule` at each node with an op that it starts from, and changes nothing. If `focus` is a
/// node, only the attempts that reach it count.
std::vector<Attempt> survey(Program& program, const Pipeline& pipeline, const CompiledRule& rule,
                            NodeId focus, Wording& wording);

/// Every match of `rules`, with its bindings, as text. It changes nothing.
std::string list_matches(Program& program, const Pipeline& pipeline,
                         std::span<const CompiledRule* const> rules);

}  // namespace reknit::engine
