#include "engine/tools/prove/theorem.h"

#include <fmt/format.h>

#include "engine/tools/prove/goal.h"

namespace reknit::engine::prove {
namespace {

/// A pattern, and how to make what is to equal its results.
class Theorem {
 public:
  Theorem(const dsl::Rule& rule, const dsl::Library& library, const ProofBounds& bounds,
          const CaseObserver* observer)
      : rule_(rule),
        observer_(observer),
        meanings_(library.definitions),
        definitions_(library.definitions),
        solver_(bounds.solver),
        context_{bounds, rule.decorators.approx},
        stand_ins_(rule.variables.size()) {}

  /// Without a contract, it is the rule's own rewrite.
  Findings prove(const dsl::Contract* contract) && {
    contract_ = contract;
    std::size_t runs = 0;
    do {
      if (++runs > kMostRuns) give_up("it has too many cases");
      run();
    } while (!is_over_ && context_.trail.advance());
    findings_.axioms = std::move(context_.axioms);
    findings_.contracts = stand_ins_.patterns();
    return std::move(findings_);
  }

 private:
  static constexpr std::size_t kMostRuns = 1'000'000;
  /// Once one is open, the others are only searched for a counterexample.
  static constexpr std::size_t kMostOpenCases = 8;
  static constexpr std::size_t kMostOpenParts = 6;

  void note_obstacle(const std::string& obstacle) {
    if (findings_.obstacle.empty()) findings_.obstacle = obstacle;
    is_over_ |= ++open_cases_ == kMostOpenCases;
  }
  void give_up(const std::string& obstacle) {
    note_obstacle(obstacle);
    is_over_ = true;
  }

  void run() {
    Case current(context_);
    SymEvaluator evaluator(current, meanings_, program_);
    Walk walk(current, evaluator, stand_ins_);
    const auto is_possible = [&] {
      return !solver_.refutes(current.facts()->formulas(), Encoding::Whole);
    };
    bool is_fulfilling = false;
    try {
      walk.match(rule_.pattern);
      if (contract_ == nullptr) {
        evaluator.evaluate(rule_.rewrite, walk.slots());
      } else {
        is_fulfilling = true;
        evaluator.take_nothing_for_granted();
        evaluator.replace(current.forced(walk.slots()[contract_->subject()]),
                          walk.fulfil(*contract_, contract_->subject()));
      }
      ++findings_.cases;
      if (observer_ != nullptr) (*observer_)(current, walk, solver_);
      compare(current, evaluator, walk);
    } catch (const Vacuous&) {
      return;
    } catch (const NoValue&) {
      if (is_fulfilling && is_possible())
        give_up(fmt::format("it does not fit the case `{}`", describe(subgraph_of(walk), current)));
    } catch (const Unmodelled& gap) {
      if (is_possible()) note_obstacle(gap.what());
    } catch (const WorkLimitExceeded&) {
      give_up("a case takes too much work");
    } catch (const SizeError& overflow) {
      note_obstacle(overflow.what());
    }
  }

  Subgraph subgraph_of(Walk& walk) const { return {rule_, walk.slots(), walk.calls()}; }

  void compare(Case& current, const SymEvaluator& evaluator, Walk& walk) {
    const Facts::Ptr facts = current.facts();
    std::string open_case;
    std::size_t open_parts = 0;
    const auto on_open = [&](const TermList& formulas) {
      if (open_case.empty()) open_case = describe(subgraph_of(walk), current);
      if (contract_ == nullptr) {
        if (!trial_) trial_.emplace(definitions_, compiled_.emplace(rule_));
        findings_.counterexample = refute(subgraph_of(walk), current, formulas, solver_, *trial_);
      }
      is_over_ = findings_.counterexample.has_value();
      return !is_over_ && ++open_parts < kMostOpenParts;
    };
    for (const auto& [old_value, new_value] : evaluator.replacements()) {
      const SymTensor& before = *as<SymTensor>(old_value);
      const SymTensor& after = *as<SymTensor>(new_value);
      Goal goal(current, solver_, rule_.decorators.finite, on_open);
      if (goal.prove(facts, before, after, context_.over_reals ? Domain::Reals : Domain::Opaque)) {
        findings_.has_instance = findings_.has_instance || goal.has_element();
        continue;
      }
      // Nothing is known of a sum of floats, but over the reals it shows where the sides part.
      if (!is_over_ && !context_.over_reals && contract_ == nullptr) {
        open_parts = 0;
        Goal(current, solver_, false, on_open).prove(facts, before, after, Domain::Reals);
      }
      return note_obstacle(fmt::format("the case `{}` stays open", open_case));
    }
  }

  const dsl::Rule& rule_;
  const CaseObserver* observer_;
  const dsl::Contract* contract_ = nullptr;
  Meanings meanings_;
  Definitions definitions_;
  Solver solver_;
  Context context_;
  StandIns stand_ins_;
  Program program_;
  std::optional<CompiledRule> compiled_;
  std::optional<check::Trial> trial_;

  Findings findings_;
  std::size_t open_cases_ = 0;
  bool is_over_ = false;
};

}  // namespace

Findings prove_rule(const dsl::Rule& rule, const dsl::Library& library, const ProofBounds& bounds,
                    const CaseObserver* observer) {
  return Theorem(rule, library, bounds, observer).prove(nullptr);
}

Findings prove_contract(const dsl::Entity& pattern, const dsl::Library& library,
                        const ProofBounds& bounds) {
  const dsl::Contract contract(pattern);
  return Theorem(contract.spellings(), library, bounds, nullptr).prove(&contract);
}

}  // namespace reknit::engine::prove
