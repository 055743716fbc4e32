#include "engine/tools/check/search.h"

#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include "engine/support/hash.h"
#include "engine/tools/check/hints.h"

namespace reknit::engine::check {
namespace {

// The distances of graphs that match, and of those that are not valid, frame those of the others.
constexpr double kEmpty = 0.25;
constexpr double kSkipped = 0.5;
constexpr double kUnmatched = 1;
constexpr double kInvalid = 1e6;

std::uint64_t hash_of(std::string_view text, std::uint64_t hash) {
  for (const char c : text) hash = mix(hash, static_cast<unsigned char>(c));
  return hash;
}

std::uint64_t hash_of(Size size, std::uint64_t hash) {
  return size.is_static() ? mix(hash, size.hash()) : hash_of(to_string(size), hash);
}

std::uint64_t hash_of_value(const Program& program, const Datum& result, std::uint64_t hash) {
  const Type& type = result.type();
  hash = mix(mix(hash, static_cast<std::uint64_t>(type.dtype)), type.device.kind);
  const State* state = program.state_of(result.id());
  hash = mix(hash, state == nullptr ? 0 : 1);
  for (const std::byte byte : state != nullptr ? state->blob->bytes() : std::span<std::byte>()) {
    if (byte != std::byte()) hash = mix(hash, static_cast<std::uint64_t>(byte));
  }
  for (const Size size : type.sizes) hash = hash_of(size, hash);
  for (const Size stride : type.strides) hash = hash_of(stride, hash);
  if (!program.tags.contains(result.id())) return hash;
  for (const auto& [key, tag] : program.tags.at(result.id()))
    hash = mix(hash_of(key, hash), tag.hash());
  return hash;
}

/// Tells graphs apart, and is the same in every run.
std::uint64_t fingerprint_of(const Program& program) {
  const Graph& graph = program.graph;
  std::uint64_t hash = 0;
  for (const Symbol* symbol : program.types.symbols().declared())
    hash = hash_of(symbol->min.value_or(0), hash_of(symbol->hint.value_or(0), hash));
  for (const NodeId node : graph.nodes(Graph::kMain)) {
    hash = hash_of(graph.op(node).target, hash);
    for (const Datum& argument : graph.arguments(node)) {
      hash = mix(hash, 1);
      for_each_leaf({&argument, 1}, [&](const Datum& leaf) { hash = mix(hash, leaf.hash()); });
    }
    for (const Datum& result : graph.results(node)) hash = hash_of_value(program, result, hash);
  }
  return hash;
}

/// A pattern with many parts and alternatives has more corners to look into.
std::size_t tries_for(const dsl::Rule& rule) {
  std::size_t constraints = 0;
  dsl::for_each_constraint(rule.pattern, [&](const dsl::Constraint&) { ++constraints; });
  return std::clamp<std::size_t>(250 * constraints, 5000, 30000);
}

std::string why_untyped(const Op& op) {
  return op.is(Trait::Declared) ? fmt::format("`{}` has no body", op.name())
                                : fmt::format("the type of `{}` cannot be inferred", op.name());
}

std::uint64_t weight_of(const Recipe& recipe) {
  std::uint64_t weight = 0;
  for (const Choice& choice : recipe) weight += choice.value;
  return weight;
}

/// Lowers one choice after another, and then pairs of them, for as long as `try_recipe` gives what
/// the recipe then comes to.
Recipe simplify(Recipe best, bool in_pairs,
                FunctionRef<std::optional<Recipe>(const Recipe&)> try_recipe) {
  constexpr std::uint32_t kMostValues = 6;
  std::size_t tries_left = 4000;
  const auto improves = [&](const Recipe& recipe) {
    if (tries_left == 0) return false;
    --tries_left;
    std::optional<Recipe> result = try_recipe(recipe);
    if (!result || weight_of(*result) >= weight_of(best)) return false;
    best = std::move(*result);
    return true;
  };
  const auto lower = [&](std::size_t at, bool with_another) {
    for (std::uint32_t value = 0; value < std::min(best[at].value, kMostValues); ++value) {
      Recipe recipe = best;
      recipe[at].value = value;
      if (!with_another && improves(recipe)) return true;
      for (std::size_t other = at + 1; with_another && other < recipe.size(); ++other) {
        const std::uint32_t old = std::exchange(recipe[other].value, 0);
        if (old != 0 && improves(recipe)) return true;
        recipe[other].value = old;
      }
    }
    return false;
  };
  const auto sweep = [&](bool with_another) {
    bool lowered = false;
    for (std::size_t at = 0; at < best.size(); ++at) lowered |= lower(at, with_another);
    return lowered;
  };
  while (sweep(false) || (in_pairs && sweep(true))) {
  }
  return best;
}

}  // namespace

Search::Search(const dsl::Library& library, const dsl::Rule& rule, const Bounds& bounds)
    : seed_(bounds.seed),
      tries_(bounds.tries != 0 ? bounds.tries : tries_for(rule)),
      rule_(rule),
      definitions_(library.definitions),
      generator_(definitions_, rule_, bounds),
      trial_(definitions_, rule_),
      random_(bounds.seed) {}

std::optional<Counterexample> Search::run() {
  std::optional<Recipe> first;
  if (Attempt plain = attempt({}, nullptr); plain.distance == 0) first = std::move(plain.recipe);
  while (!first && !is_over()) first = climb();
  if (first && !is_over()) {
    const Recipe simplest = simplify(*first, false, [&](const Recipe& recipe) {
      Attempt simpler = is_over() ? Attempt{.distance = kInvalid} : attempt(recipe, nullptr);
      return simpler.distance == 0 ? std::optional(std::move(simpler.recipe)) : std::nullopt;
    });
    enumerate(simplest, spent_ + (tries_ / 5));
  }
  while (!is_over()) {
    const std::size_t start = spent_;
    climb();
    // Variations get twice as many tries as fresh starts do.
    const std::size_t until = spent_ + (2 * (spent_ - start));
    while (spent_ < until && !is_over() && !corpus_.empty())
      attempt(varied(corpus_.draw(random_)), &random_);
  }
  if (!refuting_) return std::nullopt;
  return shrink_counterexample(*refuting_);
}

bool Search::is_conclusive() const {
  constexpr std::size_t kFewestDeclined = 10;
  return tally_.other_type + tally_.declined >= kFewestDeclined &&
         tries_ >= tries_for(rule_.rule()) / 5;
}

Search::Attempt Search::attempt(const Recipe& recipe, Random* random) {
  ++spent_;
  Candidate candidate = generator_.generate(recipe, random);
  if (!candidate.program) {
    if (const Op* op = candidate.untyped) tally_.out_of_reach[why_untyped(*op)] = op;
    return {std::move(candidate.recipe), kInvalid - static_cast<double>(candidate.calls)};
  }
  const std::uint64_t fingerprint = fingerprint_of(*candidate.program);
  const auto [entry, is_new] = distances_.try_emplace(fingerprint);
  if (is_new) entry->second = judge(candidate, fingerprint);
  return {std::move(candidate.recipe), entry->second};
}

double Search::judge(Candidate& candidate, std::uint64_t fingerprint) {
  const Outcome outcome = trial_.run(*candidate.program, mix(fingerprint, seed_));
  const Graph& graph = candidate.program->graph;
  const bool is_telling = outcome.kind == Outcome::Kind::Declined ||
                          (outcome.kind == Outcome::Kind::Agreed && !outcome.is_empty);
  if (is_telling) corpus_.add(graph, outcome, candidate.recipe, random_);
  switch (outcome.kind) {
    case Outcome::Kind::Unmatched:
      if (outcome.distance < nearest_.value_or(kInvalid)) {
        nearest_ = outcome.distance;
        tally_.unmet = outcome.unmet;
      }
      return kUnmatched + outcome.distance;
    case Outcome::Kind::Declined:
      ++(outcome.other_type ? tally_.other_type : tally_.declined);
      if (tally_.decline.empty() || (!tally_.declined_elements && !has_empty_tensor(graph))) {
        tally_.decline = outcome.reason;
        tally_.declined_elements = !has_empty_tensor(graph);
      }
      return kSkipped;
    case Outcome::Kind::Unevaluated:
      ++tally_.unevaluated;
      if (tally_.obstacle.empty()) tally_.obstacle = outcome.reason;
      if (outcome.without_kernel != nullptr)
        tally_.out_of_reach[outcome.reason] = outcome.without_kernel;
      return kSkipped;
    case Outcome::Kind::Differed: refuting_ = candidate.recipe; break;
    case Outcome::Kind::Agreed: count_instance(graph, outcome); break;
  }
  return outcome.is_empty ? kEmpty : 0;
}

void Search::count_instance(const Graph& graph, const Outcome& outcome) {
  constexpr std::int64_t kElementsInATry = 2048;
  ++tally_.instances;
  tally_.empty += outcome.is_empty ? 1 : 0;
  tally_.dynamic += has_dynamic_input(graph) ? 1 : 0;
  tally_.settled += outcome.settled ? 1 : 0;
  tally_.ops.insert(outcome.new_ops.begin(), outcome.new_ops.end());
  tally_.ops.insert(outcome.old_ops.begin(), outcome.old_ops.end());
  for (const ValueId input : graph.block(Graph::kMain).inputs) {
    const Type& type = graph.type(input);
    tally_.rank = std::max(tally_.rank, type.rank());
    for (const Size size : type.sizes) tally_.size = std::max(tally_.size, at_hint(size));
    tally_.dtypes.insert(type.dtype);
  }
  std::int64_t elements = 0;
  for (const NodeId node : graph.nodes(Graph::kMain)) {
    for (const Datum& result : graph.results(node))
      elements += result.is_tensor() ? element_count(result.type()) : 0;
    if (graph.op(node).returns_list()) {
      tally_.pieces = std::max(tally_.pieces, graph.results(node).size());
    } else if (graph.op(node).is(Trait::Join)) {
      tally_.pieces = std::max(tally_.pieces, graph.operands(node).size());
    }
  }
  spent_ += static_cast<std::size_t>(elements / kElementsInATry);
}

Recipe Search::varied(Recipe recipe, bool keeps_branches) {
  for (bool more = !recipe.empty(); more; more = random_.one_in(2)) {
    // Many choices only ask whether to be odd, and those get a second draw.
    std::size_t at = random_.below(recipe.size());
    if (recipe[at].common < 2) at = random_.below(recipe.size());
    Choice& choice = recipe[at];
    if (keeps_branches && choice.is_branch) continue;
    if (choice.value != 0 && random_.one_in(choice.value >= choice.common ? 2 : 4)) {
      choice.value = 0;
    } else {
      const std::uint32_t count =
          choice.common < 2 || random_.one_in(3) ? choice.count : choice.common;
      choice.value =
          (choice.value + 1 + static_cast<std::uint32_t>(random_.below(count - 1))) % count;
    }
  }
  return recipe;
}

/// Starts from a random graph, and keeps each variation that is no further from an instance.
std::optional<Recipe> Search::climb() {
  // A rule that has no instance yet needs a long climb, and any other does better to start again.
  const std::size_t patience = tally_.instances == 0 ? 150 : 20;
  // Left free, most climbs would end at whichever op is easiest to satisfy.
  const bool keeps_branches = tally_.instances > 0 && random_.one_in(2);
  Attempt best = attempt({}, &random_);
  for (std::size_t idle = 0; best.distance > 0 && idle < patience && !is_over(); ++idle) {
    Attempt next = attempt(varied(best.recipe, keeps_branches), &random_);
    if (next.distance < best.distance) idle = 0;
    if (next.distance <= best.distance) best = std::move(next);
  }
  return best.distance == 0 ? std::optional(std::move(best.recipe)) : std::nullopt;
}

void Search::enumerate(const Recipe& simplest, std::size_t until) {
  // Each recipe is varied only after its last change, so that none comes up twice.
  std::deque<std::pair<Recipe, std::size_t>> queue{{simplest, 0}};
  for (; !queue.empty(); queue.pop_front()) {
    const auto& [recipe, from] = queue.front();
    for (std::size_t at = from; at < recipe.size(); ++at) {
      for (std::uint32_t value = 0; value < recipe[at].common; ++value) {
        if (spent_ >= until || is_over()) return;
        if (value == recipe[at].value) continue;
        Recipe changed = recipe;
        changed[at].value = value;
        queue.emplace_back(attempt(changed, nullptr).recipe, at + 1);
      }
    }
  }
}

Counterexample Search::shrink_counterexample(const Recipe& recipe) {
  // A smaller graph has fewer elements, and so needs more rounds to meet the same special value.
  constexpr std::size_t kExtraRounds = 24;
  const auto examine = [&](Candidate& candidate) -> Counterexample {
    const std::uint64_t seed = mix(fingerprint_of(*candidate.program), seed_);
    Outcome outcome = trial_.run(*candidate.program, seed, kExtraRounds);
    return {std::move(candidate.program), std::move(outcome)};
  };
  Candidate found = generator_.generate(recipe);
  const bool is_rounding = examine(found).outcome.difference->is_rounding;
  const Recipe simplest =
      simplify(recipe, true, [&](const Recipe& simpler) -> std::optional<Recipe> {
        Candidate candidate = generator_.generate(simpler);
        if (!candidate.program) return std::nullopt;
        const std::optional<Difference> difference = examine(candidate).outcome.difference;
        if (!difference || (difference->is_rounding && !is_rounding)) return std::nullopt;
        return std::move(candidate.recipe);
      });
  found = generator_.generate(simplest);
  return examine(found);
}

}  // namespace reknit::engine::check
