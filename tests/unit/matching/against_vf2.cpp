// The matcher, behind its index, finds what Boost's VF2 finds.

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/vf2_sub_graph_iso.hpp>
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dsl/sema/library.h"
#include "engine/io/text/text.h"
#include "engine/rewrite/rule_book.h"
#include "engine/rewrite/rule_runner.h"
#include "tests/support/block_view.h"

namespace reknit::engine {
namespace {

struct Shape {
  std::string_view op;  // Empty for an input.
  std::size_t arity = 0;
};

constexpr std::array kShapes = {Shape{"neg", 1}, Shape{"abs", 1}, Shape{"sub", 2}, Shape{"add", 2}};

struct Operand {
  std::size_t position = 0;
};

/// A pattern or a graph, with edges from producer to user. Vertex `i` is written `v{i}`.
using Dag = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, Shape, Operand>;

/// For each vertex of a pattern, the position of its node in the graph.
using Embedding = std::vector<std::size_t>;

/// Stays connected, since each new call takes an earlier vertex. Several may have no user.
Dag grown(Dag dag, std::size_t calls, unsigned new_input_odds, std::mt19937& random) {
  constexpr std::size_t kRecent = 5;
  for (std::size_t call = 0; call < calls; ++call) {
    const Shape shape = kShapes.at(random() % kShapes.size());
    const std::size_t known = num_vertices(dag);
    std::vector<std::size_t> operands(shape.arity);
    for (std::size_t& operand : operands)
      operand = known - 1 - (random() % std::min(known, kRecent));
    if (shape.arity == 2 && random() % new_input_odds == 0)
      operands[random() % 2] = add_vertex(dag);
    const std::size_t user = add_vertex(shape, dag);
    for (std::size_t i = 0; i < operands.size(); ++i) add_edge(operands[i], user, {i}, dag);
  }
  return dag;
}

std::vector<std::string> statements_of(const Dag& dag, std::string_view indent) {
  std::vector<std::string> lines;
  for (std::size_t vertex = 0; vertex < num_vertices(dag); ++vertex) {
    if (dag[vertex].op.empty()) continue;
    std::vector<std::string> operands(dag[vertex].arity);
    for (const auto edge : boost::make_iterator_range(in_edges(vertex, dag)))
      operands[dag[edge].position] = fmt::format("v{}", source(edge, dag));
    lines.push_back(
        fmt::format("{}v{} = {}({})\n", indent, vertex, dag[vertex].op, fmt::join(operands, ", ")));
  }
  return lines;
}

std::string as_graph(const Dag& dag) {
  std::string inputs;
  for (std::size_t vertex = 0; vertex < num_vertices(dag); ++vertex) {
    if (dag[vertex].op.empty()) inputs += fmt::format("v{}: float32[2], ", vertex);
  }
  return fmt::format("graph main({}):\n{}    return v{}\n", inputs,
                     fmt::join(statements_of(dag, "    "), ""), num_vertices(dag) - 1);
}

/// The order of statements decides where a match starts, so it is drawn too.
std::string as_rule(const Dag& pattern, std::size_t number, std::mt19937& random) {
  std::vector<std::string> lines = statements_of(pattern, "        ");
  std::swap(lines.back(), lines[random() % lines.size()]);
  return fmt::format("rule r{}:\n    match:\n{}    rewrite: v0.meta[\"seen\"] = True\n", number,
                     fmt::join(lines, ""));
}

std::multiset<Embedding> found_by_vf2(const Dag& pattern, const BlockView& view) {
  const Graph& graph = view.graph();
  const auto same_op = [&](std::size_t vertex, NodeId node) {
    return pattern[vertex].op.empty() ? !graph.results(node).empty()
                                      : pattern[vertex].op == graph.op(node).base;
  };
  const auto same_operand = [&](Dag::edge_descriptor edge, UseId use) {
    return pattern[target(edge, pattern)].op == "add" ||
           use == graph.operand(graph.user(use), pattern[edge].position);
  };
  std::multiset<Embedding> found;
  const auto record = [&](const auto& node_of, const auto& /*inverse*/) {
    Embedding embedding(num_vertices(pattern));
    for (std::size_t i = 0; i < embedding.size(); ++i)
      embedding[i] = view.position(get(node_of, i));
    found.insert(embedding);
    return true;
  };
  boost::vf2_subgraph_mono(pattern, view, record, vertex_order_by_mult(pattern),
                           boost::vertices_equivalent(same_op).edges_equivalent(same_operand));
  return found;
}

/// Absent if two names share a node, which a rule allows and a monomorphism does not.
std::optional<Embedding> embedding_of(const dsl::Rule& rule, Arguments slots,
                                      const BlockView& view) {
  Embedding embedding;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const std::string& name = rule.variables[slot].name;
    if (name.empty()) continue;
    const std::size_t vertex = std::stoul(name.substr(1));
    embedding.resize(std::max(embedding.size(), vertex + 1));
    embedding[vertex] = view.position(view.graph().producer(slots[slot].id()));
  }
  if (std::set(embedding.begin(), embedding.end()).size() != embedding.size()) return std::nullopt;
  return embedding;
}

/// By rule.
std::vector<std::multiset<Embedding>> found_by_matcher(const RuleBook& book, Program& program,
                                                       const BlockView& view) {
  Rewriter rewriter(program, {});
  RuleRunner runner(rewriter);
  std::vector<std::multiset<Embedding>> found(book.rules().size());
  runner.matcher().find_all();
  RuleIndex::Lookup lookup(book.index(), runner.matcher());
  for (const NodeId node : program.graph.nodes(Graph::kMain)) {
    for (const std::uint32_t position : lookup.find(node)) {
      const CompiledRule& compiled = book.rules()[position];
      runner.match(compiled, node, [&] {
        if (auto embedding = embedding_of(compiled.rule(), runner.matcher().slots(), view))
          found[position].insert(*std::move(embedding));
        return false;
      });
    }
  }
  return found;
}

// `--rand-seed=N` gives other patterns and graphs.
TEST_CASE("the matcher finds each embedding that VF2 finds, once, and no other") {
  constexpr std::size_t kPatterns = 200;
  constexpr std::size_t kMostCalls = 5;
  constexpr std::size_t kGraphs = 25;
  std::mt19937 random(doctest::getContextOptions()->rand_seed);
  std::vector<Dag> patterns;
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < kPatterns; ++i) {
    patterns.push_back(grown(Dag(1), 1 + (i % kMostCalls), 2, random));
    texts.push_back(as_rule(patterns.back(), i, random));
  }
  const auto source = std::make_shared<dsl::Source>("random", fmt::to_string(fmt::join(texts, "")));
  const auto library = dsl::load_rules(std::array{dsl::RuleFile{source, "random"}});
  library->diagnostics.throw_if_errors();
  std::vector<CompiledRule> rules;
  for (const dsl::Rule& rule : library->rules)
    rules.emplace_back(rule, CompiledRule::Purpose::Speed);
  const RuleBook book(std::move(rules));

  std::array<std::size_t, kMostCalls> found_by_size{};
  for (std::size_t round = 0; round < kGraphs; ++round) {
    // A large pattern would hardly ever occur by chance.
    const std::string text = as_graph(grown(patterns[round], 40, 4, random));
    const auto program = read_graph(std::make_shared<dsl::Source>("graph", text));
    const BlockView view(program->graph);
    const auto found = found_by_matcher(book, *program, view);
    for (std::size_t i = 0; i < kPatterns; ++i) {
      INFO(texts[i], text);
      REQUIRE(found[i] == found_by_vf2(patterns[i], view));
      found_by_size.at(i % kMostCalls) += found[i].size();
    }
  }
  CHECK(std::ranges::min(found_by_size) > 0);
}

}  // namespace
}  // namespace reknit::engine
