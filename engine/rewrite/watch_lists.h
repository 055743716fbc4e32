#pragma once

#include <utility>

#include "engine/support/id.h"

namespace reknit::engine {

/// For each node or value, the nodes that sleep until it changes.
template <class Key>
class WatchLists {
 public:
  bool empty() const { return heads_.size() == 0; }

  void add(Key watched, NodeId sleeper) {
    heads_.grow_to(watched.index() + 1);
    LinkId& head = heads_[watched];
    if (head && links_[head].sleeper == sleeper) return;
    const LinkId link = free_ ? std::exchange(free_, links_[free_].next) : links_.push({});
    links_[link] = {sleeper, std::exchange(head, link)};
  }

  /// Calls `visit` on each sleeper, and forgets them.
  template <class Visit>
  void wake(Key changed, const Visit& visit) {
    if (!heads_.contains(changed)) return;
    for (LinkId link = std::exchange(heads_[changed], {}); link;) {
      visit(links_[link].sleeper);
      const LinkId next = std::exchange(links_[link].next, free_);
      free_ = std::exchange(link, next);
    }
  }

 private:
  struct Link;
  using LinkId = Id<Link>;
  struct Link {
    NodeId sleeper;
    LinkId next;
  };

  IdVector<Key, LinkId> heads_;
  IdVector<LinkId, Link> links_;
  LinkId free_;
};

}  // namespace reknit::engine
