#pragma once

#include <vector>

#include "engine/match/matcher.h"
#include "engine/rewrite/constant_value.h"
#include "engine/rewrite/rewriter.h"

namespace reknit::engine {

class Stager;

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
  /// What its attempts have looked at, since someone cleared it.
  ReadSet& reads() { return workspace_.reads(); }
  /// What the last `fire` has relied on the analyses for: each value that was no constant, and a
  /// null one for anything else.
  std::span<const ValueId> doubts() const { return doubts_; }
  /// Whether a limit on declines has ever ended an attempt.
  bool has_given_up() const { return has_given_up_; }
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
  Datum emit(const Op& op, Arguments arguments, const Datum& replaced) override;
  bool replace(const Datum& old_values, const Datum& new_values) override;
  bool erase(NodeId assertion) override;
  bool tag(ValueId value, std::string_view key, const Datum& tag) override;
  Datum value_of(FunctionRef<Datum()> build) override;
  Datum matches(const Frame& frame, std::uint32_t probe, Arguments parameters) override;
  Codegen::ProbeCompiler probe_compiler() const override;

  void begin(const dsl::Rule& rule);
  bool conclude(const dsl::Rule& rule, bool built, std::size_t count);
  void note_consulted();
  bool watch_views_up_to(const Decline& decline);
  void note_doubt(ValueId varying = {});
  void note_decline(const Decline& decline);
  bool has_wasted_enough() const;
  void give_up(const dsl::Rule& rule, NodeId node);
  bool fire_one(const CompiledRule& rule, NodeId node);

  // Splices; see splicing.cpp.
  bool fire_splices(const CompiledRule& rule, NodeId node);
  std::size_t stage_stretches(const CompiledRule& rule, NodeId node, std::size_t first,
                              std::size_t last);
  void add_stretch(const code::Splice& splice);
  Datum splice_into(Arguments whole, Arguments Stretch::* part);

  Rewriter& rewriter_;
  Workspace workspace_;
  Interpreter interpreter_;
  Matcher matcher_;
  std::size_t graph_size_;
  // An attempt may have so many declines, and more while the run has some to spare.
  static constexpr std::size_t kFreeDeclines = 8;
  std::size_t spare_declines_ = 4096;
  bool has_given_up_ = false;
  const DeclineObserver* observer_ = nullptr;
  // For this rule at this node: what declined firings have built, and whether `is_stored` held.
  std::size_t wasted_ = 0;
  std::size_t declines_ = 0;
  bool found_stored_ = false;
  std::vector<ValueId> doubts_;

  std::vector<ValueId> consulted_;  // The state that `value` has read.
  ConstantValues constant_values_{rewriter_};
  Stager* stager_ = nullptr;  // Takes the calls inside a `value`.
  bool is_building_ = false;
  std::vector<Stretch> stretches_;
  std::vector<Datum> host_registers_;  // As the first stretch left them.
};

}  // namespace reknit::engine
