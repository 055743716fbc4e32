// The part of the builder that turns symbolic sizes into values, so that a call can take them.

#include <algorithm>
#include <ranges>

#include "engine/rewrite/builder.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {
namespace {

constexpr std::size_t kMostMatched = 32;

bool holds_symbolic(const Datum& datum) {
  return datum.is_list() ? std::ranges::any_of(datum.items(), holds_symbolic)
                         : datum.is(Datum::Kind::Symbolic);
}

/// The scalar op that combines a term's operands; empty if there is none.
std::string_view operator_of(const Term& term) {
  if (term.kind == Term::Kind::Sum) return "operator.add";
  if (term.kind == Term::Kind::Product) return "operator.mul";
  if (term.kind != Term::Kind::Function) return {};
  if (term.text == "FloorDiv") return "operator.floordiv";
  if (term.text == "Mod" || term.text == "PythonMod") return "operator.mod";
  if (term.text == "Max") return "operator.sym_max";
  return term.text == "Min" ? "operator.sym_min" : "";
}

/// The `k` for which `extent` is `k * size`, if it is a number.
std::optional<Size> multiple_of(Size size, Size extent) {
  if (extent.is_static()) return std::nullopt;
  const Term term = decompose(extent);
  const auto factor = std::ranges::find_if(
      term.operands, [&](Size k) { return k.is_static() && k * size == extent; });
  return factor == term.operands.end() ? std::nullopt : std::optional(*factor);
}

}  // namespace

[[gnu::noinline]] bool Builder::materialize(Datum& argument, Arguments siblings) {
  if (!holds_symbolic(argument)) return true;
  if (argument.is_list()) {
    const std::span<Datum> items = scratch_.copy(argument.items());
    argument = Datum::list(items);
    return std::ranges::all_of(items, [&](Datum& item) { return materialize(item, siblings); });
  }
  const Datum value = value_of(argument.to_size().value_or(0), siblings);
  if (value.is_bound()) argument = value;
  return value.is_bound();
}

/// Asking a matched node's result for its size keeps that node alive, so it comes last.
Datum Builder::value_of(Size size, Arguments siblings) {
  if (size.is_static()) return Datum::of(size);
  Datum value = find_size(size, size_sources(siblings, false));
  if (!value.is_bound()) value = compute_size(size, siblings);
  if (!value.is_bound()) value = find_size(size, size_sources(siblings, true));
  if (!value.is_bound() && firing_.matched.size() > kMostMatched)
    firing_.limit = "on the matched calls that are searched for a size";
  return value;
}

Datum Builder::compute_size(Size size, Arguments siblings) {
  const Term term = decompose(size);
  const std::string_view op = operator_of(term);
  // ExecuTorch's verifier refuses `sym_min` and `sym_max`, and any program may be on its way there.
  const bool may_clamp = firing_.policy.is_users() && !program_.dialect.copying_views;
  if (op.empty() || (op.starts_with("operator.sym_") && !may_clamp)) return Datum::unbound();
  Datum total = value_of(term.operands.front(), siblings);
  for (const Size operand : std::span(term.operands).subspan(1)) {
    total = call(op, {total, value_of(operand, siblings)});
  }
  return total;
}

/// The first input of each type that has a symbol. No edit adds or removes such an input.
const std::vector<ValueId>& Builder::symbolic_inputs(BlockId block) {
  const auto [entry, is_new] = symbolic_inputs_.try_emplace(block);
  FlatSet<const Type*> seen;
  for (const ValueId input : is_new ? graph_.block(block).inputs : std::span<const ValueId>()) {
    const Type& type = graph_.type(input);
    if (!type.is_static() && program_.state_of(input) == nullptr && seen.insert(&type).second)
      entry->second.push_back(input);
  }
  return entry->second;
}

/// An input of the block is the best value to ask, since that keeps nothing alive and `cse` finds
/// the same question elsewhere.
std::vector<Datum> Builder::size_sources(Arguments siblings, bool inside_match) {
  std::vector<Datum> sources;
  for (const ValueId input : symbolic_inputs(graph_.block_of(firing_.matched.front())))
    sources.push_back(graph_.value(input));
  const auto consider = [&](const Datum& leaf) {
    if (leaf.is_value()) sources.push_back(leaf);
  };
  for_each_leaf(siblings, consider);
  const auto matched =
      std::span(firing_.matched).first(std::min(firing_.matched.size(), kMostMatched));
  for (const NodeId node : matched) {
    for (const Use& operand : graph_.operands(node) | std::views::take(kMostMatched)) {
      const bool inside = std::ranges::count(matched, graph_.producer(operand.value().id())) != 0;
      if (inside_match || !inside) consider(operand.value());
    }
  }
  return sources;
}

/// A scalar among `sources` that equals `size`, or else the size of a tensor's dimension.
Datum Builder::find_size(Size size, Arguments sources) {
  const auto scalar = std::ranges::find(sources, size, &Datum::to_size);
  if (scalar != sources.end()) return *scalar;
  for (const Datum& tensor : sources) {
    const std::span<const Size> sizes = tensor.type().sizes;
    if (const auto dim = std::ranges::find(sizes, size); dim != sizes.end()) {
      return call("aten.sym_size.int", {tensor, Datum::integer(dim - sizes.begin())});
    }
  }
  // A symbol may occur only in derived dimensions, such as `2 * n` and `n + 4`.
  if (decompose(size).kind != Term::Kind::Symbol) return Datum::unbound();
  for (const Datum& tensor : sources) {
    for (const Size extent : tensor.type().sizes) {
      if (const Size excess = extent - size; excess.is_static())
        return call("operator.sub", {find_size(extent, sources), Datum::of(excess)});
      if (const std::optional<Size> factor = multiple_of(size, extent))
        return call("operator.floordiv", {find_size(extent, sources), Datum::of(*factor)});
    }
  }
  return Datum::unbound();
}

}  // namespace reknit::engine
