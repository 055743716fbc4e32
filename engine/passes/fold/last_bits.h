#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/graph/subgraphs.h"
#include "engine/rewrite/rewriter.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {

/// Finds the calls whose last bits may decide an integer, a comparison or another step, and which
/// two implementations may round differently. The way from the one to the other leads through
/// constants, and through calls that pass a bit on by itself; to a step that rounds, through any
/// call. A constant step whose operands are far from where it changes is decided by none.
///
/// After an edit it looks again only at constants, and at what leads to a use that is new.
class LastBits final : private ChangeObserver {
 public:
  explicit LastBits(Rewriter& rewriter)
      : rewriter_(rewriter), graph_(rewriter.graph()), aliases_(rewriter.aliases()) {
    rewriter.add_observer(*this);
  }
  ~LastBits() override { rewriter_.remove_observer(*this); }

  /// Whether only PyTorch's own kernel may compute a call.
  bool are_decisive(NodeId call);
  /// Has the next question answered from the whole program.
  void forget() { scanned_at_.reset(); }

 private:
  /// How far back from a step the last bits count.
  enum class Reach : std::uint8_t { None, ToLayer, Anywhere };
  struct Finding {
    Reach reach = Reach::None;
    std::optional<std::uint64_t> revision;  // At which it was made, unless it is unsettled.
  };

  bool has_steps();
  Reach reach_at(NodeId call);
  Reach reach_behind(NodeId call, Reach reach) const;
  bool is_step(NodeId call) const;
  bool is_safe_step(NodeId step) const;
  bool is_inexact(const Datum& value) const;

  // The whole program, backwards. It goes by storage class, so that a write counts for every view.
  void scan(BlockId block);
  void scan_subgraph(NodeId node, const SubgraphCall& call, BlockId block);
  Reach class_reach(const Datum& value) const;
  void mark(const Datum& value, Reach reach);

  // From one call forwards, up to the values whose findings still hold.
  void changed(const Changes& changes) override;
  void unsettle(ValueId value);
  void look_ahead(NodeId call);
  bool is_settled(const Datum& value) const;
  std::vector<Datum> values_ahead(UseId use) const;
  Reach reach_of_uses(ValueId value);
  Reach reach_of(const Datum& value) const { return findings_[value.id()].reach; }

  Rewriter& rewriter_;
  const Graph& graph_;
  const AliasAnalysis& aliases_;
  std::size_t nodes_seen_ = 0;  // Without a step among them, there is nothing to find.
  bool has_steps_ = false;
  std::optional<std::uint64_t> scanned_at_;  // A revision.
  std::vector<Reach> class_reaches_;
  std::vector<bool> inexact_;  // By value: it follows from a call that may round differently.
  FlatSet<NodeId> decisive_;
  IdVector<ValueId, Finding> findings_;
};

}  // namespace reknit::engine
