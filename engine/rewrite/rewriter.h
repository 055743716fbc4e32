#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "engine/analysis/constants.h"
#include "engine/match/user_index.h"
#include "engine/rewrite/decline_log.h"
#include "engine/rewrite/gate/gate.h"
#include "engine/rewrite/limits.h"
#include "engine/rewrite/once_log.h"
#include "engine/rewrite/tally.h"

namespace reknit::engine {

/// Hears what each transaction has changed, once it is over.
class ChangeObserver {
 public:
  ChangeObserver() = default;
  ChangeObserver(const ChangeObserver&) = delete;
  ChangeObserver& operator=(const ChangeObserver&) = delete;
  virtual ~ChangeObserver() = default;

  virtual void changed(const Changes& changes) = 0;
};

/// Hears of each step of an edit that is committed: of a firing's as they are made, and of a
/// StructuralEdit's once they all have been.
class RewriteListener {
 public:
  RewriteListener() = default;
  RewriteListener(const RewriteListener&) = delete;
  RewriteListener& operator=(const RewriteListener&) = delete;
  virtual ~RewriteListener() = default;

  virtual void placed(NodeId /*node*/) {}
  /// The uses of one value are about to go to another.
  virtual void replacing(const Replacement& /*replacement*/) {}
  virtual void erasing(NodeId /*node*/) {}
  virtual void tagged(const Tagging& /*tagging*/) {}
  /// The edits since the last such call make `count` firings of the rule or pass `name`.
  virtual void fired(std::string_view /*name*/, std::size_t /*count*/) {}
  /// The pipeline starts on the rules of a phase.
  virtual void entered(int /*phase*/) {}
};

/// The one door for edits. Each is a transaction from `begin` to `commit`, which is either made
/// whole or, if the gate declines it or it is abandoned, leaves no trace.
class Rewriter {
 public:
  struct Options {
    Gate::Options gate;
    std::uint64_t fuel = std::numeric_limits<std::uint64_t>::max();  // Firings.
    Constants::Policy constants;
    bool dry_run = false;  // `commit` gives the gate's verdict, and makes no edit.
    const Definitions* definitions = &Definitions::prelude();
    FakeKernels* fake_kernels = nullptr;
  };

  /// While it lives, time, firings and declines go into a tally, if it has one.
  class Measurement {
   public:
    Measurement(Rewriter& rewriter, Tally* tally, std::size_t attempts);
    Measurement(const Measurement&) = delete;
    Measurement& operator=(const Measurement&) = delete;
    ~Measurement();

   private:
    Rewriter& rewriter_;
    Tally::Clock::time_point start_;
  };

  Rewriter(Program& program, const Options& options);

  Program& program() { return program_; }
  const Graph& graph() const { return graph_; }
  const AliasAnalysis& aliases() const { return aliases_; }
  Gate& gate() { return gate_; }
  Constants& constants() { return constants_; }
  const Definitions& definitions() const { return definitions_; }
  /// The inputs of the main graph whose data has decided a firing.
  FlatSet<ValueId>& decisive_state() { return decisive_state_; }
  UserIndex& users() { return users_; }
  /// Null unless a Measurement has one.
  Tally* tally() const { return tally_; }
  DeclineLog& declines() { return declines_; }
  Limits& limits() { return limits_; }
  /// Whether a `@lowering` rule has tagged the call, so that it means what its back end says.
  bool is_lowered(NodeId node) { return gate_.form().lowering_of(node) != nullptr; }
  std::uint64_t fuel() const { return fuel_; }
  /// Grows with every edit.
  std::uint64_t revision() const { return revision_; }

  void add_listener(RewriteListener& listener) { listeners_.push_back(&listener); }
  void add_observer(ChangeObserver& observer) { observers_.push_back(&observer); }
  void remove_observer(ChangeObserver& observer) { std::erase(observers_, &observer); }

  /// Makes the analyses precise again, if an edit has loosened them.
  void refresh();

  // One firing.

  void begin(const Firing::Policy& policy);
  /// The nodes that the firing looked at; there must be one before anything is built.
  void add_matched(std::span<const NodeId> nodes);
  Builder& builder() { return builder_; }
  /// Each is a value or a list of values. False if they cannot be paired.
  bool replace(const Datum& old_values, const Datum& new_values);
  void delete_assertion(NodeId node) { firing_.deleted.push_back(node); }
  /// Setting a tag to the value that it has does nothing.
  void tag(ValueId value, std::string_view key, const Datum& tag);
  const Firing& firing() const { return firing_; }

  /// Makes the edit, which counts as `count` firings of `name`, and removes the nodes that it
  /// orphans. One without a name is no firing.
  Decline commit(std::string_view name, std::size_t count = 1);
  /// Drops the edit, and gives the reason why building it failed.
  Decline abandon();

  /// Erases a pure call whose results are unused, and what that orphans, as one firing of `name`.
  /// Returns whether it did.
  bool erase_if_dead(NodeId node, std::string_view name);

 private:
  friend class StructuralEdit;

  template <class Tell>
  void notify(const Tell& tell) {
    if (!listeners_.empty()) [[unlikely]]
      tell_listeners(tell);
  }
  template <class Tell>
  [[gnu::noinline]] void tell_listeners(Tell tell) {
    if (firing_.policy.structural) {
      news_.emplace_back(std::move(tell));
    } else {
      for (RewriteListener* listener : listeners_) tell(*listener);
    }
  }

  void analyze();
  void apply();
  void pin_conversions();
  void orphan_unused_matches();
  void postpone(std::span<const NodeId> readers, NodeId position);
  void publish();
  void redirect(const Replacement& replacement);
  void announce(NodeId placed);
  void close_log();
  Decline drop();
  void apply(const Tagging& tagging);
  void retype(const LayoutCheck& layout);
  void inherit(const Replacement& replacement);
  void erase(NodeId node);
  void erase_orphans(std::span<const NodeId> dropped_writers = {});
  bool is_dead(NodeId node, std::span<const NodeId> dropped_writers = {}) const;
  void finish(std::string_view name, std::size_t count);

  Program& program_;
  Graph& graph_;
  AliasAnalysis aliases_;
  LayoutDemand demand_;
  Constants constants_;
  const Definitions& definitions_;
  Firing firing_;
  Builder builder_;
  Gate gate_;

  UserIndex users_{graph_};
  OnceLog once_{graph_};
  FlatSet<ValueId> decisive_state_;
  Limits limits_;
  DeclineLog declines_;
  Changes changes_;
  Tally* tally_ = nullptr;
  std::vector<ChangeObserver*> observers_;
  std::vector<RewriteListener*> listeners_;
  PlainVector<NodeId> orphans_;  // Nodes that may have lost their last use.
  // Of a structural edit: how to undo it, and what listeners will hear if it is not.
  UndoLog undo_log_;
  std::vector<std::function<void(RewriteListener&)>> news_;
  std::uint64_t fuel_;
  bool dry_run_;
  std::uint64_t revision_ = 0;
  std::uint64_t analyzed_revision_ = 0;
};

}  // namespace reknit::engine
