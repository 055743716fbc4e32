#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "dsl/sema/library.h"
#include "engine/tools/check/corpus.h"
#include "engine/tools/check/generator.h"
#include "engine/tools/check/trial.h"

namespace reknit::engine::check {

/// What a search came across. Each graph counts once.
struct Tally {
  std::size_t instances = 0;
  std::size_t settled = 0;  // Instances that hold for all values.
  std::size_t dynamic = 0;  // Instances with dynamic sizes.
  std::size_t empty = 0;    // Instances that had no element to compare.
  std::size_t other_type = 0;
  std::size_t declined = 0;  // For any other reason.
  std::size_t unevaluated = 0;

  // Of the instances.
  std::size_t rank = 0;
  std::int64_t size = 0;
  std::size_t pieces = 0;  // Of one split or join.
  std::set<DType> dtypes;
  std::set<const Op*> ops;

  // Why there were no more.
  std::string decline;  // Of the first graph without an empty tensor, if there was one.
  bool declined_elements = false;
  std::string obstacle;
  std::map<std::string, const Op*> out_of_reach;  // By the sentence that says what each lacks.
  const dsl::Constraint* unmet = nullptr;         // In the graph that came nearest to a match.
};

struct Counterexample {
  std::unique_ptr<Program> program;
  Outcome outcome;
};

/// Looks for a graph on which a rule changes a value.
///
/// It finds an instance by changing a graph's recipe for as long as that brings the guards nearer,
/// and simplifies it. Then it goes through the recipes that differ from the simplest in one choice,
/// in two, and so on. The rest of its tries go to random graphs and to variations of the instances.
class Search {
 public:
  Search(const dsl::Library& library, const dsl::Rule& rule, const Bounds& bounds);

  /// Gives the simplest counterexample that it can find.
  std::optional<Counterexample> run();

  const Definitions& definitions() const { return definitions_; }

  /// Whether instances are so hard to come by that a fault could well hide among them.
  bool is_starved() const { return tally_.instances * 20 < tries_; }
  /// Whether it saw enough of a rule being declined to tell that the rule always is.
  bool is_conclusive() const;
  const Tally& tally() const { return tally_; }
  const Corpus& corpus() const { return corpus_; }
  std::unique_ptr<Program> program_of(const Recipe& recipe) const {
    return generator_.generate(recipe).program;
  }

 private:
  struct Attempt {
    Recipe recipe;
    double distance = 0;  // Zero for an instance that has elements to compare.
  };

  bool is_over() const { return refuting_ || spent_ >= tries_; }
  Attempt attempt(const Recipe& recipe, Random* random);
  double judge(Candidate& candidate, std::uint64_t fingerprint);
  void count_instance(const Graph& graph, const Outcome& outcome);
  Recipe varied(Recipe recipe, bool keeps_branches = false);
  std::optional<Recipe> climb();
  void enumerate(const Recipe& simplest, std::size_t until);
  Counterexample shrink_counterexample(const Recipe& recipe);

  std::uint64_t seed_;
  std::size_t tries_;
  CompiledRule rule_;
  Definitions definitions_;
  Generator generator_;
  Trial trial_;
  Random random_;

  std::size_t spent_ = 0;
  Tally tally_;
  std::optional<double> nearest_;
  std::unordered_map<std::uint64_t, double> distances_;  // By fingerprint.
  Corpus corpus_;
  std::optional<Recipe> refuting_;
};

/// What differs, in a sentence without its full stop.
std::string summary_of(const Outcome& outcome);

/// A counterexample as a regression case: its graph with the data, and both results in comments.
/// `settings` are the options that it was found with.
std::string write_case(const dsl::Rule& rule, const Definitions& definitions,
                       Counterexample counterexample, const dsl::Settings& settings);

}  // namespace reknit::engine::check
