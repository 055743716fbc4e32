#include "engine/tools/prove/prove.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include <fmt/ranges.h>

#include "engine/eval/cpu/parallel.h"
#include "engine/support/spelling.h"
#include "engine/tools/check/check.h"
#include "engine/tools/prove/theorem.h"

namespace reknit::engine::prove {
namespace {

std::string within(const ProofBounds& bounds) {
  return fmt::format("up to rank {}, {}", bounds.max_rank, counted(bounds.max_pieces, "piece"));
}

std::string_view values_of(const dsl::Decorators& decorators) {
  if (decorators.approx) return "over the reals, for all sizes";
  return decorators.finite ? "for all sizes and finite values" : "for all sizes and values";
}

bool replaces_a_value(const dsl::Rule& rule) {
  return dsl::any_part(rule.rewrite,
                       [](const dsl::Expr& part) { return part.kind == dsl::Expr::Kind::Replace; });
}

/// What only a run shows, such as an overflow or a dynamic size, is left to the checker.
Proof check_and_prove(const Pipeline& pipeline, const Stage::Rule& described, const Prover& prover,
                      const ProofBounds& bounds) {
  const Verdict verdict = check::check_rule(
      pipeline, described, {.max_rank = std::max(Bounds().max_rank, bounds.max_rank)});
  if (verdict.kind == Verdict::Kind::Wrong)
    return {Proof::Kind::Wrong, verdict.text, verdict.counterexample};
  return prover.prove(pipeline.catalog().find(described));
}

}  // namespace

const Prover::Lemma& Prover::lemma_of(const dsl::Entity& pattern) const {
  Lemma& lemma = [&]() -> Lemma& {
    const std::scoped_lock lock(mutex_);
    return lemmas_[&pattern];
  }();
  std::call_once(lemma.once, [&] {
    Findings findings = prove_contract(pattern, library_, bounds_);
    lemma.axioms = std::move(findings.axioms);
    if (!findings.obstacle.empty()) {
      lemma.obstacle = fmt::format("what `{}` means is unproved: {}",
                                   pattern.declaration->name.text, findings.obstacle);
    }
    for (const dsl::Entity* other : findings.contracts) {
      const Lemma& inner = lemma_of(*other);
      lemma.axioms.insert(inner.axioms.begin(), inner.axioms.end());
      if (lemma.obstacle.empty()) lemma.obstacle = inner.obstacle;
    }
  });
  return lemma;
}

Proof Prover::prove(const dsl::Rule& rule, const CaseObserver* observer) const {
  using enum Proof::Kind;
  if (rule.decorators.lowering) return {Unproved, "`@lowering` changes what a program means"};
  if (!replaces_a_value(rule)) return {Unproved, "it replaces no value"};
  Findings findings = prove_rule(rule, library_, bounds_, observer);
  if (findings.counterexample) {
    std::string summary = check::summary_of(findings.counterexample->outcome);
    return {Wrong, std::move(summary),
            check::write_case(rule, Definitions(library_.definitions),
                              std::move(*findings.counterexample), settings_)};
  }
  for (const dsl::Entity* pattern : findings.contracts) {
    if (!findings.obstacle.empty()) break;
    const Lemma& lemma = lemma_of(*pattern);
    findings.obstacle = lemma.obstacle;
    findings.axioms.insert(lemma.axioms.begin(), lemma.axioms.end());
  }
  if (!findings.obstacle.empty()) return {Unproved, findings.obstacle};
  if (!findings.has_instance) return {Unproved, "no instance has an element, " + within(bounds_)};

  Proof proof{Proved, fmt::format("{}, {}, in {}", values_of(rule.decorators), within(bounds_),
                                  counted(findings.cases, "case"))};
  proof.axioms.assign(findings.axioms.begin(), findings.axioms.end());
  if (!proof.axioms.empty())
    proof.text += fmt::format("; assuming {}", fmt::join(proof.axioms, ", and "));
  return proof;
}

std::vector<Proof> prove_rules(const Pipeline& pipeline, const std::vector<Stage::Rule>& rules,
                               const ProofBounds& bounds, const ProofListener& listener) {
  const Solver is_there(bounds.solver);
  const Options& options = pipeline.catalog().options();
  const Prover prover(pipeline.catalog().library(),
                      {options.settings.begin(), options.settings.end()}, bounds);
  std::vector<std::packaged_task<Proof()>> tasks;
  std::vector<std::future<Proof>> futures;
  futures.reserve(rules.size());
  for (const Stage::Rule& rule : rules) {
    futures.push_back(
        tasks.emplace_back([&] { return check_and_prove(pipeline, rule, prover, bounds); })
            .get_future());
  }

  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers(static_cast<std::size_t>(eval::thread_limit(0)));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&](const std::stop_token& stop) {
      for (std::size_t i = next++; i < tasks.size() && !stop.stop_requested(); i = next++)
        tasks[i]();
    });
  }
  std::vector<Proof> proofs;
  proofs.reserve(rules.size());
  for (std::size_t i = 0; i < rules.size(); ++i) {
    proofs.push_back(futures[i].get());
    if (listener) listener(rules[i], proofs.back());
  }
  return proofs;
}

}  // namespace reknit::engine::prove
