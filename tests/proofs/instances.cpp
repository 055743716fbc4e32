#include "tests/proofs/instances.h"

#include <algorithm>

#include "engine/io/text/text.h"
#include "engine/tools/check/hints.h"
#include "engine/tools/prove/dtypes.h"

namespace reknit::engine::prove {
namespace {

/// That a symbolic value is this concrete one.
Term is_instance(Case& owner, const Datum& symbolic, const Datum& concrete) {
  Terms& terms = owner.terms();
  if (const auto* pending = as<Pending>(symbolic))
    return is_instance(owner, pending->chosen, concrete);
  if (!symbolic.is_bound() || is_anything(symbolic) || !concrete.is_bound())
    return terms.truth(true);
  if (symbolic.is_list()) {
    Term all =
        terms.truth(concrete.is_list() && concrete.items().size() == symbolic.items().size());
    for (std::size_t i = 0; i < symbolic.items().size() && !all.is_false(); ++i)
      all = all & is_instance(owner, symbolic.items()[i], concrete.items()[i]);
    return all;
  }
  if (const auto* tensor = as<SymTensor>(symbolic)) {
    if (!concrete.is_tensor() || concrete.type().rank() != tensor->shape.size())
      return terms.truth(false);
    Term all = same(tensor->dtype, code_of(concrete.type().dtype, terms));
    for (std::size_t i = 0; i < tensor->shape.size(); ++i)
      all = all & same(tensor->shape[i], concrete.type().sizes[i].value());
    return all;
  }
  if (as<Scalar>(symbolic) == nullptr) return terms.truth(symbolic == concrete);
  const std::optional<Scalar> scalar = owner.scalar_of(concrete);
  if (!scalar || !scalar->is(as<Scalar>(symbolic)->kind)) return terms.truth(false);
  return same(as<Scalar>(symbolic)->term, scalar->term);
}

/// Proofs follow neither symbols nor data that is read back.
bool is_of_static_tensors(const Graph& graph) {
  return std::ranges::all_of(graph.nodes(Graph::kMain), [&](NodeId node) {
    return std::ranges::all_of(graph.results(node), [](const Datum& result) {
      return result.is_tensor() && result.type().is_static() &&
             std::ranges::count(kDTypes, result.type().dtype) != 0;
    });
  });
}

}  // namespace

ProofBounds bounds_of(const Graph& graph) {
  ProofBounds bounds{.max_rank = 0, .max_pieces = 1};
  for (const NodeId node : graph.nodes(Graph::kMain)) {
    bounds.max_pieces = std::max(bounds.max_pieces, graph.results(node).size());
    for (const Datum& result : graph.results(node)) {
      if (result.is_tensor()) bounds.max_rank = std::max(bounds.max_rank, result.type().rank());
    }
    for (const Datum& argument : graph.is_call(node) ? graph.arguments(node) : Arguments()) {
      if (argument.is_list() && std::ranges::any_of(argument.items(), &Datum::is_tensor))
        bounds.max_pieces = std::max(bounds.max_pieces, argument.items().size());
    }
  }
  return bounds;
}

Instances::Instances(const dsl::Library& library, const dsl::Rule& rule, const ProofBounds& bounds)
    : search_(library, rule, {.tries = 2000, .max_rank = bounds.max_rank}) {
  search_.run();
  const CompiledRule compiled(rule);
  for (const check::Recipe& recipe : search_.corpus().sample(SIZE_MAX)) {
    Instance instance{search_.program_of(recipe), std::make_unique<Arena>()};
    const Graph& graph = instance.program->graph;
    const ProofBounds needed = bounds_of(graph);
    if (needed.max_rank > bounds.max_rank || needed.max_pieces > bounds.max_pieces ||
        !is_of_static_tensors(graph))
      continue;
    Rewriter rewriter(*instance.program, {.definitions = &search_.definitions()});
    RuleRunner runner(rewriter);
    const auto keep = [&] {
      const Arguments slots = map_leaves(runner.matcher().slots().first(rule.variables.size()),
                                         *instance.arena, std::identity());
      instance.slots.assign(slots.begin(), slots.end());
      rewriter.begin({.presumes_valid = true});
      rewriter.add_matched(runner.matcher().nodes());
      const bool is_accepted =
          runner.interpreter().run(runner.matcher().frame(), compiled.code().rewrite).is_bound() &&
          !rewriter.gate().check_values();
      rewriter.abandon();
      return is_accepted;
    };
    const auto has_match = [&](NodeId node) {
      return graph.is_call(node) && runner.match(compiled, node, keep);
    };
    if (std::ranges::none_of(graph.nodes(Graph::kMain), has_match)) continue;
    // Only the rule's own names are bound where a contract stands in.
    for (std::size_t slot = 0; slot < instance.slots.size(); ++slot) {
      if (rule.variables[slot].name.empty()) instance.slots[slot] = Datum::unbound();
    }
    left_.push_back(std::move(instance));
  }
}

void Instances::strike_out(Case& accepted, Walk& walk, Solver& solver) {
  std::erase_if(left_, [&](const Instance& instance) {
    const Term pinned =
        is_instance(accepted, Datum::list(walk.slots().first(instance.slots.size())),
                    Datum::list(instance.slots));
    if (pinned.is_false()) return false;
    const Facts::Ptr facts = accepted.facts()->with(pinned);
    return !facts->are_contradictory() &&
           solver.check(facts->formulas(), Encoding::Whole) == Solver::Answer::Satisfiable;
  });
}

std::string Instances::first() const {
  return left_.empty() ? "" : print_graph(*left_.front().program);
}

}  // namespace reknit::engine::prove
