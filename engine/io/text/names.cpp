#include "engine/io/text/names.h"

#include <algorithm>
#include <functional>

#include "dsl/syntax/literals.h"
#include "dsl/syntax/parser.h"
#include "engine/io/text/literals.h"
#include "engine/support/words.h"

namespace reknit::engine::text {

Names::Names(const Graph& graph) : graph_(graph) {
  const std::vector<BlockId> blocks = graph.live_blocks();
  for (const BlockId block : blocks) of(block);

  values_.grow_to(graph.value_capacity());
  std::vector<ValueId> nameless;
  for (const BlockId block : blocks) {
    Scope& scope = value_scopes_[block];
    for (const NodeId node : graph.nodes(block)) {
      for (const Datum& result : graph.results(node)) {
        values_[result.id()] = claim(std::string(graph.name(result.id())), scope);
        if (values_[result.id()].empty()) nameless.push_back(result.id());
      }
    }
  }
  // Only now, so that no invented name takes one that is wished for further down.
  for (const ValueId value : nameless) of(value);
}

std::string_view Names::of(ValueId value) {
  values_.grow_to(graph_.value_capacity());
  if (values_[value].empty()) {
    const NodeId producer = graph_.producer(value);
    std::string_view wish = graph_.name(value);
    if (wish.empty())
      wish = graph_.is_call(producer) ? std::string_view(graph_.op(producer).base) : "x";
    values_[value] = invent(wish, value_scopes_[graph_.block_of(producer)]);
  }
  return values_[value];
}

std::string_view Names::of(BlockId block) {
  blocks_.grow_to(graph_.block_capacity());
  if (blocks_[block].empty()) blocks_[block] = invent(graph_.block(block).name, block_scope_);
  return blocks_[block];
}

std::string_view Names::claim(const std::string& name, Scope& scope) {
  if (!is_identifier(name) || name == "_" || dsl::is_reserved(name) || dsl::constant_named(name) ||
      block_scope_.contains(name)) {
    return {};
  }
  const auto [entry, is_new] = scope.try_emplace(name);
  return is_new ? entry->first : std::string_view();
}

std::string_view Names::invent(std::string_view wish, Scope& scope) {
  std::string stem(wish);
  std::ranges::replace_if(stem, std::not_fn(is_word_character), '_');
  if (!is_identifier(stem) || stem == "_") stem.insert(0, "v");
  std::string_view name = claim(stem, scope);
  for (std::size_t& suffix = scope[stem]; name.empty();) {
    name = claim(stem + (stem.ends_with('_') ? "" : "_") + std::to_string(++suffix), scope);
  }
  return name;
}

}  // namespace reknit::engine::text
