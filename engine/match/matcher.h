#pragma once

#include <span>
#include <vector>

#include "engine/graph/boost_view.h"
#include "engine/interpret/arithmetic.h"
#include "engine/interpret/interpreter.h"
#include "engine/match/compiled_rule.h"
#include "engine/match/user_index.h"
#include "engine/support/function_ref.h"

namespace reknit::engine {

/// One way in which an attempt to match fell short. It is cheap to make, and worded only on demand.
struct Miss {
  enum class Kind : std::uint8_t {
    Op,        // `found` comes from an op that the call does not allow.
    Argument,  // An argument of `node` is `found`, where `expected` was bound or written.
    Users,     // No user of `found` is the call.
    Fork,      // A chain could go on to `node`, if `found` had only one user.
    List,      // The list `found` does not have the pattern's items.
    Value,     // The expression gives `found`, where `expected` was bound.
    Guard,     // The condition gives `found`.
  };

  Kind kind = Kind::Op;
  const dsl::Constraint* constraint = nullptr;
  NodeId node;
  std::size_t parameter = 0;
  Datum expected;
  Datum found;
};

/// Runs the plans of compiled rules against a graph. It knows no op by name, and changes nothing.
class Matcher {
 public:
  /// Called while a match's bindings stand. It returns true to stop there, and false for the next.
  using Accept = FunctionRef<bool()>;
  using MissObserver = FunctionRef<void(const Miss&)>;

  Matcher(const Graph& graph, UserIndex& users, Interpreter& interpreter, Workspace& workspace)
      : graph_(graph),
        view_(graph),
        users_(users),
        interpreter_(interpreter),
        workspace_(workspace),
        graph_size_(graph.use_capacity() + graph.value_capacity()) {}

  /// Finds the matches of `rule` at `node`, from left to right. Returns whether `accept` stopped
  /// it.
  bool match(const CompiledRule& rule, NodeId node, Accept accept);

  /// Whether the first parameter fits the pattern of a `matches`, which runs in `frame`. If it
  /// does, the calls that produce it are part of the match.
  bool fits_probe(const Frame& frame, const code::Probe& probe, Arguments parameters);

  // Of the last attempt.
  const Frame& frame() const { return frame_; }
  std::span<Datum> slots() const { return {frame_.registers, code_->slot_count}; }
  /// The calls of the match so far, the anchor first. One may be listed several times.
  std::span<const NodeId> nodes() const { return nodes_; }
  /// The `@limit` option whose guard failed, if one did.
  std::string_view limit() const { return limit_; }

  /// `observer` must outlive its use; null stops it.
  void observe_misses(const MissObserver* observer) { observer_ = observer; }
  /// Makes it find those matches too that the gate is sure to decline.
  void find_all() { finds_all_ = true; }

  // For the index.
  const Graph& graph() const { return graph_; }
  Workspace& workspace() const { return workspace_; }
  void begin_attempt() {
    undo({0, 0});
    workspace_.reset(graph_size_);
    users_.tidy();
    limit_ = {};
  }
  /// What the routine of one of a rule's tests makes of a value.
  Datum apply(const CompiledRule& rule, const code::Test& test, const Datum& value);
  /// The node that a value, a whole list of results or a node stands for.
  NodeId node_of(const Datum& datum) const {
    if (!datum.is_value()) [[unlikely]]
      return node_of_other(datum);
    return source(datum.id(), view_);
  }

 private:
  using Steps = std::span<const code::Step>;

  /// A rule's registers. Between attempts, those that matching binds are unbound.
  struct Registers {
    std::uint64_t serial = 0;
    std::vector<Datum> values;
    /// So many matches of the wrong type go on to the gate, for the report to name them.
    std::size_t spare_mismatches = 0;
  };

  /// A point to which backtracking returns.
  struct Mark {
    std::size_t bindings;
    std::size_t nodes;
  };

  Mark mark() const { return {trail_.size(), nodes_.size()}; }
  void undo(Mark mark) {
    while (trail_.size() > mark.bindings) *trail_.pop_back() = Datum::unbound();
    nodes_.truncate(mark.nodes);
  }
  /// Runs `attempt`, and undoes what it bound unless it succeeds.
  template <class Attempt>
  bool tentatively(const Attempt& attempt) {
    const Mark start = mark();
    if (attempt()) return true;
    undo(start);
    return false;
  }

  [[gnu::always_inline]] bool unify(code::Register term, Datum datum) {
    if (term == code::kNoRegister) return true;
    Datum& bound = frame_[term];
    if (bound.is_bound()) return is_same(bound, datum);
    bound = datum;
    trail_.push_back(&bound);
    return true;
  }
  static bool is_same(Datum a, Datum b) { return proved(same(a, b)); }
  /// What a term is known to be; unbound if it is open.
  Datum known(code::Register term) const {
    return term == code::kNoRegister ? Datum::unbound() : frame_[term];
  }
  template <class Detail>
  const Detail& detail(const code::Step& step) const {
    return frame_.image.at<Detail>(step.detail);
  }
  /// `make` gives the Miss, if anyone asks.
  template <class Make>
  bool miss(const Make& make) const {
    if (observer_ != nullptr) [[unlikely]]
      (*observer_)(make());
    return false;
  }

  void enter(const CompiledRule& rule);
  Registers& load(const CompiledRule& rule);
  NodeId node_of_other(const Datum& datum) const;
  bool start_at(Datum anchor, Accept accept);
  bool start_at_node(NodeId node, Accept accept);
  bool start_at_any(Arguments results, Accept accept);
  bool run(Steps steps, Accept accept);
  bool is_met(const code::Step& step);
  bool call(Steps steps, NodeId node, Accept accept);
  bool has_other_op(Steps steps, NodeId node, Accept accept);
  bool try_form(Steps steps, const code::Form& form, NodeId node, Accept accept);
  bool has_form(const code::Step& step, const code::Form& form, NodeId node);
  bool is_respelled(const code::Step& step, const code::Argument& wanted, NodeId node,
                    Arguments arguments);
  bool result(Steps steps, Accept accept);
  bool choice(Steps steps, Accept accept);
  bool compute(const code::Step& step);

  // Calls of any op, and chains; see path_matching.cpp.
  bool takes_any_op(const code::Call& call) const {
    return frame_.image[call.forms].front().op == code::kAnyOp;
  }
  bool start_anywhere(NodeId node, Accept accept);
  bool call_of_any_op(Steps steps, NodeId node, Accept accept);
  bool is_default(const Op& op, Arguments resolved, std::size_t position);
  bool chain(Steps steps, Accept accept);
  bool follow_chain(Steps steps, NodeId link, Accept accept);
  NodeId next_link(const code::Step& step, NodeId link, bool goes_up);

  // Users; see user_matching.cpp.
  bool users(Steps steps, Accept accept);
  Datum least_used(const code::Call& call);
  bool may_try(const code::Step& step, NodeId user) const;
  bool users_of_hub(Steps steps, ValueId hub, Accept accept);

  // Lists; see list_matching.cpp.
  using Segments = std::span<const code::Segment>;
  struct RunOutcome {
    std::size_t length = 0;
    bool matched = false;
  };
  bool list(Steps steps, Accept accept);
  bool segments(Segments left, const Datum& rest, Accept accept);
  bool gap(Segments left, const Datum& rest, Accept accept);
  RunOutcome run_then_segments(Segments left, const Datum& rest, Accept accept);
  Datum position_in(const code::Segment& segment, const Datum& variable) const;
  bool run_item(const code::Segment& segment, const Datum& item, Arguments previous,
                std::span<Datum> variables);
  bool close_run(const code::Segment& segment, Arguments history);
  void leave_item(const code::Run& run);
  bool each(const code::Step& step);

  const Graph& graph_;
  DataflowView view_;  // Each step from one node to another goes through it.
  UserIndex& users_;
  Interpreter& interpreter_;
  Workspace& workspace_;
  std::size_t graph_size_;
  const MissObserver* observer_ = nullptr;
  bool finds_all_ = false;

  std::vector<Registers> frames_{64};  // By the low bits of a rule's serial.
  std::size_t frame_mask_ = frames_.size() - 1;
  std::size_t evictions_ = 0;
  Registers* registers_ = nullptr;  // Of the rule that is being matched.
  Frame frame_;
  const code::Rule* code_ = nullptr;
  PlainVector<Datum*> trail_;  // What matching has bound, oldest first.
  PlainVector<NodeId> nodes_;
  std::string_view limit_;
};

}  // namespace reknit::engine
