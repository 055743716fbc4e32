#pragma once

#include <vector>

#include "engine/match/matcher.h"
#include "engine/rewrite/rewriter.h"

namespace reknit::engine {

/// Tries one rule at one node: matches it, evaluates its rewrite, and hands that to the rewriter.
class RuleRunner final : public RuleHost {
 public:
  using DeclineObserver = FunctionRef<void(const Decline&)>;

  explicit RuleRunner(Rewriter& rewriter);

  /// Fires the first match that the gate lets through, or for a splice all that it can at once.
  /// Returns whether it fired. Throws Error if the rule does more work than any should.
  bool fire(const CompiledRule& rule, NodeId node);

  /// Lists the matches at a node without firing them.
  bool match(const CompiledRule& rule, NodeId node, Matcher::Accept accept);

  Matcher& matcher() { return matcher_; }
  Interpreter& interpreter() { return interpreter_; }
  /// How often a guard or the gate has relied on the analyses to say no.
  std::uint64_t refusals() const { return refusals_; }
  /// `observer` must outlive its use; null stops it.
  void observe_declines(const DeclineObserver* observer) { observer_ = observer; }

 private:
  /// One match's part of a splice.
  struct Stretch {
    std::size_t begin = 0;
    std::size_t end = 0;
    Arguments items;
    Arguments targets;
  };

  bool is_constant(ValueId value) override;
  bool is_stored(ValueId value) override;
  Datum emit(const dsl::Overload& overload, std::span<Datum> arguments,
             const Datum& replaced) override;
  bool replace(const Datum& old_values, const Datum& new_values) override;
  bool erase(NodeId assertion) override;
  bool tag(ValueId value, std::string_view key, const Datum& tag) override;

  Datum expand(const dsl::Definition& definition, Arguments arguments, const Datum& replaced);
  void begin(const dsl::Rule& rule);
  bool conclude(const dsl::Rule& rule, bool built, std::size_t count);
  bool has_wasted_enough() const;
  bool fire_one(const CompiledRule& compiled, NodeId node);

  // Splices; see splicing.cpp.
  bool fire_splices(const CompiledRule& rule, NodeId node);
  std::size_t stage_stretches(const CompiledRule& rule, NodeId node, std::size_t first,
                              std::size_t last);
  void add_stretch(const dsl::Splice& splice);
  Datum splice_into(Arguments whole, Arguments Stretch::* part);

  Rewriter& rewriter_;
  Workspace workspace_;
  Interpreter interpreter_;
  Matcher matcher_;
  std::size_t graph_size_;
  const DeclineObserver* observer_ = nullptr;
  std::uint64_t refusals_ = 0;
  // For this rule at this node: what declined firings have built, and whether `is_stored` held.
  std::size_t wasted_ = 0;
  bool found_stored_ = false;

  std::vector<Stretch> stretches_;
  std::vector<Datum> host_slots_;
};

}  // namespace reknit::engine
