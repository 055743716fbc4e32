#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "engine/graph/graph.h"

namespace reknit::engine {

/// The users of each hub, by op, so that a search for one op does not pass all the others. A hub is
/// a value with many uses. It is indexed when it is first searched.
class UserIndex {
 public:
  static constexpr std::size_t kHub = 64;

  struct Group {
    std::vector<UseId> uses;  // In graph order, then as they came. Some may be gone.
    /// Where searches start: where the last one that led to an edit ended. Those before it have
    /// been found wanting, and would be again for each further match.
    std::size_t start = 0;
  };

  explicit UserIndex(const Graph& graph) : graph_(graph) {}

  /// How many uses a value has, counted no further than `kHub`.
  std::size_t count_uses(ValueId value) const;
  /// Of a hub.
  Group& group(ValueId hub, std::uint32_t op);
  bool is_current(UseId use, ValueId hub) const {
    return graph_.is_live(graph_.user(use)) && graph_.use(use).value().id() == hub;
  }

  /// A search is about to try the use at this position.
  void note_trial(Group& group, std::size_t position) { trial_ = {&group, position}; }
  /// A search has passed so many uses that are gone.
  void note_gone(ValueId hub, Group& group, std::size_t count);
  /// Call while no search is under way.
  void tidy() {
    trial_ = {};
    if (!untidy_.empty()) drop_gone();
  }

  /// Hears of an edit: its new nodes, and the uses that it gave to other values.
  void update(std::span<const NodeId> placed, std::span<const UseId> rewired);
  bool empty() const { return hubs_.empty(); }

 private:
  using Groups = std::unordered_map<std::uint32_t, Group>;

  void add(UseId use);
  void drop_gone();

  const Graph& graph_;
  std::unordered_map<ValueId, Groups> hubs_;
  std::pair<Group*, std::size_t> trial_;
  std::vector<std::pair<ValueId, Group*>> untidy_;
};

}  // namespace reknit::engine
