#include <algorithm>
#include <numeric>
#include <set>

#include "engine/tools/view/drawing.h"

namespace reknit::engine::picture {
namespace {

constexpr std::size_t kShortestSheet = 60;
constexpr std::size_t kLongestSheet = 140;
constexpr std::size_t kMostBorrowedByNode = 32;

class SheetCutter {
 public:
  explicit SheetCutter(const Graph& graph) : graph_(graph) {
    positions_.grow_to(graph.node_capacity());
  }

  std::vector<Sheet> cut() && {
    for (const BlockId block : graph_.live_blocks()) cut(block);
    return std::move(sheets_);
  }

 private:
  NodeId source(const Use& operand) const { return graph_.producer(operand.value().id()); }

  /// A block's nodes, with each input moved down to its first user.
  std::vector<NodeId> arrange(BlockId block) {
    std::vector<NodeId> order;
    const auto add = [&](NodeId node) {
      if (positions_[node]) return;
      positions_[node] = Position(order.size());
      order.push_back(node);
    };
    for (const NodeId node : graph_.nodes(block)) {
      if (!graph_.is_call(node) && graph_.use_count(node) != 0) continue;
      for (const Use& operand : graph_.operands(node)) add(source(operand));
      add(node);
    }
    return order;
  }

  /// For each position, how many nodes before it are read from there on.
  std::vector<int> crossings(std::span<const NodeId> order) const {
    std::vector<std::size_t> last_reader(order.size());
    for (std::size_t at = 0; at < order.size(); ++at) {
      last_reader[at] = at;
      for (const Use& operand : graph_.operands(order[at]))
        last_reader[positions_[source(operand)].index()] = at;
    }
    std::vector<int> counts(order.size() + 1);
    for (std::size_t at = 0; at < order.size(); ++at) {
      ++counts[at + 1];
      --counts[last_reader[at] + 1];
    }
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    return counts;
  }

  void cut(BlockId block) {
    const std::vector<NodeId> order = arrange(block);
    const std::vector<int> counts = crossings(order);
    for (std::size_t begin = 0; begin < order.size();) {
      std::size_t length = order.size() - begin;
      if (length > kLongestSheet) {
        const auto window =
            std::span(counts).subspan(begin + kShortestSheet, kLongestSheet - kShortestSheet);
        const auto narrowest = std::ranges::min_element(window) - window.begin();
        length = kShortestSheet + static_cast<std::size_t>(narrowest);
      }
      add_sheet(block, std::span(order).subspan(begin, length));
      begin += length;
    }
  }

  void add_sheet(BlockId block, std::span<const NodeId> nodes) {
    std::set<NodeId> borrowed;
    std::set<std::pair<NodeId, NodeId>> edges;
    for (const NodeId node : nodes) {
      const std::size_t allowance = borrowed.size() + kMostBorrowedByNode;
      for (const Use& operand : graph_.operands(node)) {
        if (positions_[source(operand)] < positions_[nodes.front()]) {
          if (borrowed.size() == allowance) continue;
          borrowed.insert(source(operand));
        }
        edges.emplace(source(operand), node);
      }
    }
    sheets_.push_back({block,
                       {nodes.begin(), nodes.end()},
                       {borrowed.begin(), borrowed.end()},
                       {edges.begin(), edges.end()}});
  }

  using Position = Id<struct PositionTag>;

  const Graph& graph_;
  IdVector<NodeId, Position> positions_;
  std::vector<Sheet> sheets_;
};

}  // namespace

std::vector<Sheet> cut_into_sheets(const Graph& graph) { return SheetCutter(graph).cut(); }

}  // namespace reknit::engine::picture
