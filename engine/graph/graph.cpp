#include "engine/graph/graph.h"

#include <algorithm>
#include <array>
#include <limits>

#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"

namespace reknit::engine {
namespace {

/// Whether a list can be shared between nodes, because no edit will reach into it.
bool is_literal(const Datum& datum) {
  if (datum.is_list()) return std::ranges::all_of(datum.items(), is_literal);
  return !datum.is_value() && !datum.is(Datum::Kind::Block);
}

template <class Visit>
void for_each_block(Arguments arguments, const Visit& visit) {
  for_each_leaf(arguments, [&](const Datum& leaf) {
    if (leaf.is(Datum::Kind::Block)) visit(leaf.as_block());
  });
}

}  // namespace

Graph::Graph() { add_block("main"); }

Arguments Graph::resolve_into(NodeId node, Arena& scratch) const {
  const std::span<Datum> resolved = scratch.copy(arguments(node));
  resolve(op(node), resolved, scratch);
  return resolved;
}

std::vector<BlockId> Graph::live_blocks(BlockId top) const {
  std::vector<BlockId> live = {top};
  if (blocks_.size() == 1) return live;
  for (std::size_t i = 0; i < live.size(); ++i) {
    for (const NodeId node : nodes(live[i])) {
      if (!has_blocks(node)) continue;
      for_each_block(arguments(node), [&](BlockId inner) { live.push_back(inner); });
    }
  }
  return live;
}

void Graph::reserve(std::size_t values) {
  const std::size_t room = 2 * values;  // Pages that stay untouched cost nothing.
  nodes_.reserve_more(room);
  values_.reserve_more(room);
  names_.reserve_more(room);
  uses_.reserve_more(2 * room);
}

BlockId Graph::add_block(std::string name, OriginId origin) {
  const BlockId block = blocks_.push({.name = std::move(name), .origin = origin});
  set_outputs(block, {});
  return block;
}

void Graph::describe_block(BlockId block, std::string name, OriginId origin) {
  blocks_[block].name = std::move(name);
  blocks_[block].origin = origin;
}

Datum Graph::add_input(BlockId block, const Type* type, std::size_t position) {
  std::vector<ValueId>& inputs = blocks_[block].inputs;
  position = std::min(position, inputs.size());
  const NodeId node = stage(input_op(), {}, std::array{type});
  link(node, block, position == 0 ? blocks_[block].first : next(producer(inputs[position - 1])));
  inputs.insert(inputs.begin() + static_cast<std::ptrdiff_t>(position), result(node).id());
  on_undo([this, block, input = result(node).id()] { std::erase(blocks_[block].inputs, input); });
  return result(node);
}

NodeId Graph::append(BlockId block, const Op& op, Arguments arguments,
                     std::span<const Type* const> result_types, OriginId origin) {
  const NodeId node = stage(op, arguments, result_types);
  place(node, blocks_[block].last, origin);
  return node;
}

NodeId Graph::append_spelled(BlockId block, const Op& op, Arguments arguments,
                             std::span<const Type* const> result_types, OriginId origin) {
  const NodeId node = stage(op, arguments, result_types, false);
  place(node, blocks_[block].last, origin);
  return node;
}

Arguments Graph::normalize_arguments(NodeId node) {
  Node& n = nodes_[node];
  scratch_.clear();
  const std::span<Datum> normal = scratch_.copy(arguments(node));
  n.implicit_sizes = normalize(*n.op, normal, scratch_);
  if (std::ranges::equal(normal, arguments(node))) return {};
  const std::span<Datum> spelled = interned_.copy(arguments(node));
  for (std::size_t i = 0; i < normal.size(); ++i) {
    if (!is_literal(spelled[i]) && spelled[i].is_list())
      spelled[i] = Datum::list(interned_.copy(spelled[i].items()));
    if (!respell(n.data[i], normal[i])) n.implicit_sizes = true;
  }
  return spelled;
}

/// Changes the literals in an argument. Returns whether it then equals `spelling`.
bool Graph::respell(Datum& argument, const Datum& spelling) {
  if (argument == spelling) return true;
  if (is_literal(argument) && is_literal(spelling)) return argument = intern(spelling), true;
  if (!argument.is_list() || !spelling.is_list()) return false;
  bool whole = true;
  for (std::size_t i = 0; i < spelling.items().size(); ++i) {
    // A list that holds a value is the node's own.
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
    whole &= respell(const_cast<Datum&>(argument.items()[i]), spelling.items()[i]);
  }
  return whole;
}

void Graph::set_outputs(BlockId block, Arguments outputs) {
  const NodeId node = stage(output_op(), std::array{Datum::list(outputs)}, {});
  if (const NodeId old = blocks_[block].last) unlink(old);
  link(node, block, {});
}

void Graph::set_name(ValueId value, std::string_view name) {
  names_.grow_to(value.index() + 1);
  on_undo([this, value, old = names_[value]] { names_[value] = old; });
  names_[value] = interned_.copy(name);
}

NodeId Graph::stage(const Op& op, Arguments arguments, std::span<const Type* const> result_types,
                    bool normalizes) {
  assert(arguments.size() == op.parameters.size());
  if (op.is(Trait::Declared)) [[unlikely]]
    keep_alive(op);
  traits_ |= op.traits;
  const std::span<Datum> data = data_.allocate<Datum>(arguments.size() + result_types.size());
  const NodeId id = nodes_.push({.op = &op,
                                 .data = data.data(),
                                 .first_operand = UseId(uses_.size()),
                                 .first_result = ValueId(values_.size()),
                                 .result_count = static_cast<std::uint32_t>(result_types.size()),
                                 .arity = static_cast<std::uint16_t>(arguments.size()),
                                 .one_result = result_types.size() == 1 && !op.returns_many()});
  if (normalizes && op.is(Trait::HasSpellings)) {
    scratch_.clear();
    const std::span<Datum> normal = scratch_.copy(arguments);
    nodes_[id].implicit_sizes = normalize(op, normal, scratch_);
    arguments = normal;
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) adopt(data[i] = arguments[i], id);
  for (std::size_t i = 0; i < result_types.size(); ++i) {
    data[arguments.size() + i] = Datum::value(values_.push({.producer = id}), result_types[i]);
  }
  return id;
}

[[gnu::noinline]] void Graph::keep_alive(const Op& op) {
  declared_ops_.try_emplace(op.id, op.owner.lock());
}

/// Makes `argument` point into the graph's own memory, and records the values in it as operands.
inline void Graph::adopt(Datum& argument, NodeId user) {
  assert(argument.kind() <= Datum::Kind::Opaque);
  if (argument.is_value()) {
    uses_.push({.argument = &argument, .user = user});
    ++nodes_[user].operand_count;
  } else if (argument.is(Datum::Kind::Block)) {
    nodes_[user].has_blocks = true;
  } else if (argument.is_list()) {
    adopt_list(argument, user);
  } else if (!argument.is_number()) {
    argument = intern(argument);
  }
}

[[gnu::noinline]] void Graph::adopt_list(Datum& list, NodeId user) {
  if (is_literal(list)) {
    list = intern(list);
    return;
  }
  const std::span<Datum> items = data_.copy(list.items());
  for (Datum& item : items) adopt(item, user);
  list = Datum::operand_list(items);
}

[[gnu::noinline]] Datum Graph::intern(const Datum& literal) {
  using enum Datum::Kind;
  if (!literal.is(List) && !literal.is(String) && !literal.is(Opaque)) return literal;
  if (const auto known = literals_.find(literal); known != literals_.end()) return *known;

  Datum copy;
  if (!literal.is(List)) {
    const std::string_view text = interned_.copy(literal.text());
    copy = literal.is(String) ? Datum::string(text) : Datum::opaque(text);
  } else if (std::ranges::all_of(literal.items(), [](const Datum& item) { return item.is(Int); })) {
    copy = Datum::summed_list(literal.items(), interned_);
  } else {
    const std::span<Datum> items = interned_.copy(literal.items());
    for (Datum& item : items) item = intern(item);
    copy = Datum::list(items);
  }
  return *literals_.insert(copy).first;
}

void Graph::roll_back(const Checkpoint& checkpoint) {
  nodes_.truncate(checkpoint.nodes);
  values_.truncate(checkpoint.values);
  names_.truncate(checkpoint.values);
  uses_.truncate(checkpoint.uses);
  data_.rewind(checkpoint.data);
}

void Graph::place(NodeId staged, NodeId before, OriginId origin) {
  nodes_[staged].origin = origin;
  link(staged, block_of(before), before);
  if (!has_blocks(staged)) return;
  for_each_block(arguments(staged), [&](BlockId inner) {
    on_undo([this, inner, old = blocks_[inner].parent] { blocks_[inner].parent = old; });
    blocks_[inner].parent = staged;
  });
}

void Graph::move(NodeId node, NodeId before) {
  unlink(node);
  link(node, block_of(before), before);
}

void Graph::reorder_inputs(BlockId block, std::vector<ValueId> inputs) {
  if (inputs == blocks_[block].inputs) return;
  const NodeId after = next(producer(blocks_[block].inputs.back()));
  for (const ValueId input : inputs) move(producer(input), after);
  set_inputs(block, std::move(inputs));
}

void Graph::erase_inputs(BlockId block, std::vector<ValueId> unwanted) {
  std::ranges::sort(unwanted);
  std::vector<ValueId> inputs = blocks_[block].inputs;
  std::erase_if(inputs, [&](ValueId input) {
    if (is_used(input) || !std::ranges::binary_search(unwanted, input)) return false;
    unlink(producer(input));
    return true;
  });
  set_inputs(block, std::move(inputs));
}

void Graph::set_inputs(BlockId block, std::vector<ValueId> inputs) {
  blocks_[block].inputs.swap(inputs);
  on_undo([this, block, old = std::move(inputs)] { blocks_[block].inputs = old; });
}

void Graph::erase(NodeId node) {
  assert(is_call(node) && use_count(node) == 0);
  discard(node);
}

void Graph::discard(NodeId node) {
  unlink(node);
  if (has_blocks(node)) erase_subgraphs(node);
}

[[gnu::noinline]] void Graph::erase_subgraphs(NodeId node) {
  for_each_block(arguments(node), [&](BlockId inner) {
    // A subgraph that another node has taken over lives on.
    if (blocks_[inner].parent != node) return;
    set_inputs(inner, {});
    while (const NodeId first = blocks_[inner].first) discard(first);
  });
}

void Graph::link(NodeId node, BlockId block, NodeId before) {
  Node& n = nodes_[node];
  Block& home = blocks_[block];
  n.block = block;
  n.live = true;
  n.next = before;
  n.previous = std::exchange(before ? nodes_[before].previous : home.last, node);
  (n.previous ? nodes_[n.previous].next : home.first) = node;
  assign_rank(node);
  for (std::uint32_t i = 0; i < n.operand_count; ++i) link_use(UseId(n.first_operand.index() + i));
  if (is_call(node)) ++call_count_;
  on_undo([this, node] { unlink(node); });
}

/// Leaves the node's own links and rank as they were, so that a walk can go on from it.
void Graph::unlink(NodeId node) {
  Node& n = nodes_[node];
  n.live = false;
  (n.previous ? nodes_[n.previous].next : blocks_[n.block].first) = n.next;
  (n.next ? nodes_[n.next].previous : blocks_[n.block].last) = n.previous;
  for (std::uint32_t i = 0; i < n.operand_count; ++i)
    unlink_use(UseId(n.first_operand.index() + i));
  if (is_call(node)) --call_count_;
  on_undo([this, node, before = n.next] { link(node, block_of(before ? before : node), before); });
}

/// Dietz and Sleator's list labelling: where no rank is free, the fewest following nodes that span
/// a gap wider than the square of their number are spread over it, in amortized logarithmic time.
void Graph::assign_rank(NodeId node) {
  constexpr std::uint64_t kEnd = std::numeric_limits<std::uint64_t>::max();
  constexpr std::uint64_t kSpacing = std::uint64_t{1} << 30U;
  if (!next(node)) {
    nodes_[node].rank = kEnd;
    return;
  }
  const std::uint64_t base = previous(node) ? nodes_[previous(node)].rank : 0;
  if (const std::uint64_t gap = nodes_[next(node)].rank - base; gap > 4) [[likely]] {
    nodes_[node].rank = base + std::min(kSpacing, gap / 2);
    return;
  }
  std::uint64_t count = 2;
  NodeId end = next(node);
  for (; next(end) && nodes_[end].rank - base <= count * count; end = next(end)) ++count;
  const std::uint64_t step = std::min(kSpacing, (nodes_[end].rank - base) / count);
  std::uint64_t rank = base;
  for (NodeId spread = node; spread != end; spread = next(spread))
    nodes_[spread].rank = rank += step;
}

void Graph::link_use(UseId use) {
  Use& u = uses_[use];
  Value& value = values_[u.value().id()];
  u.previous = {};
  u.next = std::exchange(value.first_use, use);
  if (u.next) uses_[u.next].previous = use;
  ++nodes_[value.producer].use_count;
}

void Graph::unlink_use(UseId use) {
  const Use& u = uses_[use];
  Value& value = values_[u.value().id()];
  (u.previous ? uses_[u.previous].next : value.first_use) = u.next;
  if (u.next) uses_[u.next].previous = u.previous;
  --nodes_[value.producer].use_count;
}

void Graph::set_operand(UseId use, Datum value) {
  on_undo([this, use, old = uses_[use].value().id()] { set_operand(use, this->value(old)); });
  unlink_use(use);
  *uses_[use].argument = value;
  link_use(use);
}

void Graph::replace_uses(ValueId old_value, Datum new_value) {
  assert(old_value != new_value.id());
  for (UseId next = std::exchange(values_[old_value].first_use, {}); next;) {
    const UseId use = std::exchange(next, uses_[next].next);
    on_undo([this, use, old_value] { set_operand(use, value(old_value)); });
    --nodes_[producer(old_value)].use_count;
    *uses_[use].argument = new_value;
    link_use(use);
  }
}

void Graph::retype(ValueId value, const Type* type) {
  on_undo([this, value, old = &this->type(value)] { retype(value, old); });
  const Datum retyped = Datum::value(value, type);
  const Node& node = nodes_[producer(value)];
  node.data[node.arity + position(value)] = retyped;
  for (const UseId use : uses(value)) *uses_[use].argument = retyped;
}

bool is_output(const Graph& graph, ValueId value) {
  return std::ranges::any_of(graph.uses(value),
                             [&](UseId use) { return !graph.is_call(graph.user(use)); });
}

bool fills_buffers(const Graph& graph, NodeId node) {
  const Op& op = graph.op(node);
  return op.is(Trait::Declared) && op.is(Trait::Mutating) && !is_in_place(graph, node) &&
         !op.is_any(Trait::Random, Trait::HiddenEffect, Trait::MayShare);
}

bool is_in_place(const Graph& graph, NodeId node) {
  const Op& op = graph.op(node);
  return op.is(Trait::Mutating) && !op.is(Trait::Random) && !op.is(Trait::Reshaping) &&
         std::ranges::count(op.parameters, true, &Parameter::written) == 1 &&
         op.parameters.front().written && graph.arguments(node).front().is_tensor() &&
         !(op.is(Trait::Declared) && op.returns.empty());
}

}  // namespace reknit::engine
