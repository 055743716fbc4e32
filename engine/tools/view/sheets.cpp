#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "engine/tools/view/drawing.h"

namespace reknit::engine::picture {
namespace {

constexpr std::size_t kShortestSheet = 60;
constexpr std::size_t kLongestSheet = 140;
constexpr std::size_t kMostBorrowedByNode = 32;
constexpr std::size_t kMostEdgesOnSheet = 300;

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

  /// How many of these nodes a sheet can take.
  std::size_t most_that_fit(std::span<const NodeId> nodes) const {
    std::size_t count = 0;
    std::size_t edges = 0;
    for (; count < std::min(nodes.size(), kLongestSheet); ++count) {
      edges += std::min(graph_.operands(nodes[count]).size(), count + kMostBorrowedByNode);
      if (edges > kMostEdgesOnSheet) break;
    }
    return count;
  }

  void cut(BlockId block) {
    const std::vector<NodeId> order = arrange(block);
    const std::vector<int> counts = crossings(order);
    for (std::size_t begin = 0; begin < order.size();) {
      std::size_t length = most_that_fit(std::span(order).subspan(begin));
      if (begin + length < order.size()) {
        const std::size_t shortest = length * kShortestSheet / kLongestSheet;
        const auto window = std::span(counts).subspan(begin + shortest, length - shortest);
        const auto narrowest = std::ranges::min_element(window) - window.begin();
        length = shortest + static_cast<std::size_t>(narrowest);
      }
      add_sheet(block, std::span(order).subspan(begin, length));
      begin += length;
    }
  }

  void add_sheet(BlockId block, std::span<const NodeId> nodes) {
    Sheet& sheet = sheets_.emplace_back(Sheet{block, {nodes.begin(), nodes.end()}});
    std::map<NodeId, std::size_t> boxes;
    for (std::size_t user = 0; user < nodes.size(); ++user) {
      boxes[nodes[user]] = user;
      std::set<std::size_t> sources;
      std::size_t borrowings = 0;
      for (const Use& operand : graph_.operands(nodes[user])) {
        const NodeId producer = source(operand);
        const bool is_borrowed = positions_[producer] < positions_[nodes.front()];
        if (is_borrowed && borrowings == kMostBorrowedByNode) continue;
        const auto [box, is_new] = boxes.try_emplace(producer, sheet.box_count());
        if (is_new) sheet.borrowed.push_back(producer);
        if (!sources.insert(box->second).second) continue;
        sheet.edges.push_back({box->second, user});
        borrowings += is_borrowed ? 1 : 0;
      }
    }
    cut_long_edges(sheet);
  }

  using Position = Id<struct PositionTag>;

  const Graph& graph_;
  IdVector<NodeId, Position> positions_;
  std::vector<Sheet> sheets_;
};

}  // namespace

bool fits_in_one_piece(const Graph& graph) {
  // That takes `dot` up to 0.2 s, which is ten times as long as it takes to start.
  constexpr std::size_t kMostWork = 1800;
  constexpr std::size_t kWorkOfCluster = 20;
  const std::vector<BlockId> blocks = graph.live_blocks();
  std::size_t nodes = 0;
  std::vector<Edge> edges;
  for (const BlockId block : blocks) {
    for (const NodeId node : graph.nodes(block)) {
      ++nodes;
      for (const Use& operand : graph.operands(node))
        edges.push_back({graph.producer(operand.value().id()).index(), node.index()});
    }
  }
  const std::vector<std::size_t> lengths = rows_passed(graph.node_capacity(), edges);
  const std::size_t rows = std::reduce(lengths.begin(), lengths.end());
  return rows <= most_rows_passed(nodes) && edges.size() <= kMostEdgesOnSheet + nodes &&
         nodes + edges.size() + rows + (blocks.size() * kWorkOfCluster) <= kMostWork;
}

std::vector<Sheet> cut_into_sheets(const Graph& graph) { return SheetCutter(graph).cut(); }

}  // namespace reknit::engine::picture
