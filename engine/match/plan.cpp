#include "engine/match/plan.h"

#include <algorithm>
#include <ranges>

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>

#include "dsl/source/diagnostics.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

using dsl::Constraint;
using dsl::Pattern;
using dsl::Slot;
using Known = std::vector<bool>;  // By slot: whether it is bound.

/// Vertices are a pattern's constraints, then its rule's slots, then a start. A slot leads to the
/// constraints that it can help to reach, and a constraint to the slots that it binds.
using PatternGraph = boost::compressed_sparse_row_graph<>;
using PatternVertex = PatternGraph::vertex_descriptor;

/// Adds `term`, and the slots whose values it holds or is one of, to `sources`.
void add_sources(const Pattern& pattern, const dsl::Term& term, std::vector<Slot>& sources) {
  if (!term.is_variable() || std::ranges::count(sources, term.slot) != 0) return;
  sources.push_back(term.slot);
  for (const Constraint& constraint : pattern.structure) {
    if (const auto* result = constraint.as<dsl::ResultOf>();
        result != nullptr && result->item == term.slot) {
      add_sources(pattern, dsl::Term::of(result->results), sources);
    }
    const auto* list = constraint.as<dsl::ListOf>();
    if (list == nullptr || list->list != term.slot) continue;
    for (const dsl::Segment& segment : list->segments) {
      add_sources(pattern, segment.term, sources);
      if (segment.kind == dsl::Segment::Kind::Run && segment.run.body.structure.empty()) {
        add_sources(pattern, segment.run.lists.front(), sources);
      }
    }
  }
}

/// The slots among whose users a call can be sought.
std::vector<Slot> sources_of(const Pattern& pattern, const dsl::CallOf& call) {
  std::vector<Slot> sources;
  for (const dsl::Term& term : call.leading) add_sources(pattern, term, sources);
  for (const dsl::Form& form : call.forms) {
    for (std::size_t i = 0; i < form.arguments.size(); ++i) {
      const dsl::Term& term = form.arguments[i];
      const bool tensor = form.op->parameters[i].type.base == SchemaType::Base::Tensor;
      if (tensor || (term.is_variable() && is_produced(pattern, term.slot))) {
        add_sources(pattern, term, sources);
      }
    }
  }
  return sources;
}

/// Orders a pattern by a best-first traversal of its graph: of the constraints that can be reached,
/// the one that branches least comes next.
class Planner {
 public:
  struct Mode {
    bool top = false;            // False for a pattern inside another, unless that is a root.
    bool seeks_choices = false;  // Whether each alternative may be sought among users.
  };

  Planner(const Pattern& pattern, Known known, Mode mode)
      : pattern_(pattern), known_(std::move(known)), mode_(mode) {
    parts_.reserve(pattern.structure.size());
    plan_.reserve(pattern.structure.size() + pattern.conditions.size());
    for (const Constraint& constraint : pattern.structure) {
      const auto* call = constraint.as<dsl::CallOf>();
      parts_.push_back({&constraint, dsl::footprint(constraint),
                        call != nullptr ? sources_of(pattern, *call) : std::vector<Slot>()});
    }
  }

  std::optional<Plan> plan() && {
    const PatternGraph graph = pattern_graph();
    std::vector<boost::default_color_type> colors(num_vertices(graph));
    Frontier frontier{this};
    boost::breadth_first_visit(graph, num_vertices(graph) - 1, frontier, Steps{{}, this},
                               colors.data());
    if (failed_ || planned_ != parts_.size()) return std::nullopt;
    for (const Constraint& condition : pattern_.conditions) {
      const Part part{&condition, dsl::footprint(condition), {}};
      std::optional<Step> step = reach(part, true);
      if (!step) return std::nullopt;
      take(std::move(*step), part);
    }
    return failed_ ? std::nullopt : std::optional(std::move(plan_));
  }

 private:
  struct Part {
    const Constraint* constraint;
    dsl::Footprint footprint;
    std::vector<Slot> sources;
  };

  /// The traversal's visitor, which adds each constraint to the plan.
  struct Steps : boost::default_bfs_visitor {
    void examine_vertex(PatternVertex vertex, const PatternGraph& /*graph*/) const {
      planner->visit(vertex);
    }

    Planner* planner;
  };

  /// The traversal's queue.
  struct Frontier {
    using value_type = PatternVertex;
    using size_type = std::size_t;

    void push(PatternVertex vertex) { waiting.push_back(vertex); }
    size_type size() const { return waiting.size(); }
    bool empty() const { return planner->best_of(waiting) == waiting.end(); }
    PatternVertex top() const { return *planner->best_of(waiting); }
    void pop() { waiting.erase(planner->best_of(waiting)); }

    Planner* planner;
    std::vector<PatternVertex> waiting;
  };

  PatternGraph pattern_graph() const {
    const auto vertex_of = [&](Slot slot) { return parts_.size() + slot; };
    const PatternVertex start = vertex_of(static_cast<Slot>(known_.size()));
    std::vector<std::pair<PatternVertex, PatternVertex>> edges;
    edges.reserve(known_.size());
    for (Slot slot = 0; slot < known_.size(); ++slot) {
      if (known_[slot]) edges.emplace_back(start, vertex_of(slot));
    }
    for (PatternVertex part = 0; part < parts_.size(); ++part) {
      const auto& [constraint, footprint, sources] = parts_[part];
      if (constraint->as<dsl::ValueOf>() != nullptr) edges.emplace_back(start, part);
      for (const auto* slots : {&footprint.binds, &footprint.needs, &sources}) {
        for (const Slot slot : *slots) edges.emplace_back(vertex_of(slot), part);
      }
      for (const Slot slot : footprint.binds) edges.emplace_back(part, vertex_of(slot));
    }
    return {boost::edges_are_unsorted_multi_pass, edges.begin(), edges.end(), start + 1};
  }

  static int branching(const Step& step) {
    using enum Step::Kind;
    switch (step.is_sought ? Each : step.kind) {
      case Value:
      case Guard:
      case Alike: return 0;
      case Producer:
      case Result: return 1;
      case Chain:
      case Siblings:
      case List:
      case Choice: return 2;
      case User:
      case Root: return 3;
      case Each: return 4;
    }
    return 0;
  }

  std::vector<PatternVertex>::const_iterator best_of(
      const std::vector<PatternVertex>& waiting) const {
    auto best = waiting.end();
    int least = std::numeric_limits<int>::max();
    for (auto vertex = waiting.begin(); vertex != waiting.end(); ++vertex) {
      if (*vertex >= parts_.size()) return vertex;
      const std::optional<Step> step = reach(parts_[*vertex], false);
      if (!step || branching(*step) >= least) continue;
      least = branching(*step);
      best = vertex;
    }
    return best;
  }

  void visit(PatternVertex vertex) {
    if (vertex >= parts_.size()) return;
    if (std::optional<Step> step = reach(parts_[vertex], false)) {
      take(std::move(*step), parts_[vertex]);
      ++planned_;
    }
  }

  bool is_known(const dsl::Term& term) const { return term.is_variable() && known_[term.slot]; }

  /// How a constraint can be matched now, if it can.
  std::optional<Step> reach(const Part& part, bool as_written) const {
    const Constraint& constraint = *part.constraint;
    const auto known = [&](Slot slot) { return known_[slot]; };
    if (!as_written && !std::ranges::all_of(part.footprint.needs, known)) return std::nullopt;
    const auto step = [&](Step::Kind kind, bool possible) {
      return possible ? std::optional(Step{kind, {}, &constraint}) : std::nullopt;
    };
    if (const auto* call = constraint.as<dsl::CallOf>()) {
      if (known_[call->result]) return step(Step::Kind::Producer, true);
      return step(mode_.top ? Step::Kind::Root : Step::Kind::User,
                  std::ranges::any_of(part.sources, known));
    }
    if (const auto* chain = constraint.as<dsl::ChainOf>())
      return step(Step::Kind::Chain, known_[chain->result] || known_[chain->inner]);
    if (const auto* result = constraint.as<dsl::ResultOf>()) {
      // With the results alone known, a user of one of them finds the item without a scan.
      return step(Step::Kind::Result,
                  known_[result->item] || (known_[result->results] && !is_sought(result->item)));
    }
    if (const auto* choice = constraint.as<dsl::OneOf>())
      return known_[choice->subject] ? step(Step::Kind::Choice, true) : seek(constraint, *choice);
    if (const auto* list = constraint.as<dsl::ListOf>()) {
      if (known_[list->list]) return step(Step::Kind::List, true);
      if (const auto via = known_result_in(*list))
        return Step{Step::Kind::Siblings, {*via}, &constraint};
      return step(Step::Kind::Each,
                  list->segments.size() == 1 && covers_known_list(list->segments[0]));
    }
    return step(constraint.as<dsl::Guard>() != nullptr ? Step::Kind::Guard : Step::Kind::Value,
                true);
  }

  std::optional<Step> seek(const Constraint& constraint, const dsl::OneOf& choice) const {
    if (!mode_.seeks_choices) return std::nullopt;
    Step step{Step::Kind::Choice, {}, &constraint};
    step.is_sought = true;
    for (const Pattern& alternative : choice.alternatives) {
      std::optional<Plan> plan = Planner(alternative, known_, mode_).plan();
      const auto binds_subject = [&](const Step& inner) {
        return std::ranges::count(inner.binds, choice.subject) != 0;
      };
      if (!plan || std::ranges::none_of(*plan, binds_subject)) return std::nullopt;
      step.inner.push_back(std::move(*plan));
    }
    return step;
  }

  /// A bound part of a list that a call of the pattern gives.
  std::optional<Slot> known_result_in(const dsl::ListOf& list) const {
    if (!is_produced(pattern_, list.list)) return std::nullopt;
    for (const dsl::Segment& segment : list.segments) {
      if (is_known(segment.term)) return segment.term.slot;
    }
    return std::nullopt;
  }

  bool is_sought(Slot slot) const {
    return std::ranges::any_of(
        parts_, [&](const Part& part) { return std::ranges::count(part.sources, slot) != 0; });
  }

  bool covers_known_list(const dsl::Segment& segment) const {
    const dsl::Run& run = segment.run;
    if (segment.kind != dsl::Segment::Kind::Run || run.body.structure.empty()) return false;
    const bool whole =
        run.over == dsl::Run::Over::Results && run.to_end && run.from.constant == Datum::integer(0);
    return (whole || run.over == dsl::Run::Over::Lists) && run.lists.size() == 1 &&
           is_known(run.lists[0]);
  }

  void plan_inner(const Pattern& pattern, Slot start, Step& step) {
    Known known = known_;
    known[start] = true;
    std::optional<Plan> plan =
        pattern.structure.empty() && pattern.conditions.empty()
            ? Plan()
            : Planner(pattern, std::move(known), {.seeks_choices = mode_.seeks_choices}).plan();
    failed_ = failed_ || !plan;
    step.inner.push_back(std::move(plan).value_or(Plan()));
  }

  void take(Step step, const Part& part) {
    std::ranges::copy_if(part.sources, std::back_inserter(step.via),
                         [&](Slot slot) { return known_[slot]; });
    if (const auto* guard = step.constraint->as<dsl::Guard>()) step.expr = &guard->condition;
    if (const auto* computed = step.constraint->as<dsl::ValueOf>()) step.expr = &computed->value;
    if (step.kind == Step::Kind::Siblings) {
      plan_.push_back(step);
      step.kind = Step::Kind::List;
    }
    if (const auto* choice = step.constraint->as<dsl::OneOf>();
        choice != nullptr && !step.is_sought) {
      for (const Pattern& alternative : choice->alternatives)
        plan_inner(alternative, choice->subject, step);
    } else if (const auto* list = step.constraint->as<dsl::ListOf>()) {
      for (const dsl::Segment& segment : list->segments) {
        const dsl::Run& run = segment.run;
        plan_inner(run.body, step.kind == Step::Kind::Each ? run.variables[0] : run.item, step);
      }
    }
    step.binds = part.footprint.binds;
    for (const Slot slot : step.binds) known_[slot] = true;
    plan_.push_back(std::move(step));
  }

  const Pattern& pattern_;
  Known known_;
  Mode mode_;
  std::vector<Part> parts_;
  Plan plan_;
  std::size_t planned_ = 0;
  bool failed_ = false;
};

/// Where a match might start, best first. A sink reaches the most by following operands, which
/// never branches; the host of a splice sees all its matches at once.
std::vector<Slot> anchors_of(const dsl::Rule& rule) {
  if (rule.splice) return {rule.splice->host};
  const std::vector<Constraint>& structure = rule.pattern.structure;
  std::vector<Slot> anchors;
  for (const Constraint& constraint : structure | std::views::reverse) {
    if (const auto* call = constraint.as<dsl::CallOf>()) anchors.push_back(call->result);
    if (const auto* chain = constraint.as<dsl::ChainOf>()) anchors.push_back(chain->result);
    if (const auto* choice = constraint.as<dsl::OneOf>()) anchors.push_back(choice->subject);
  }
  if (anchors.size() < 2) return anchors;
  std::vector<int> binders(rule.variables.size());
  for (const Constraint& constraint : structure) {
    for (const Slot slot : dsl::footprint(constraint).binds) ++binders[slot];
  }
  std::ranges::stable_partition(anchors, [&](Slot slot) { return binders[slot] == 1; });
  return anchors;
}

[[noreturn]] void reject_pattern(const dsl::Place& place) {
  const Diagnostic error =
      dsl::publish({.source = {dsl::SourcePtr(), place.source},
                    .span = place.span,
                    .message = "no call of the pattern leads to all the rest through operands and "
                               "users; each root must take a value that another binds"});
  throw Error(error.text, {error});
}

}  // namespace

AnchoredPlan plan_of(const dsl::Rule& rule) {
  // To seek a choice is to search for each of its alternatives, so any anchor that needs none is
  // better.
  for (const bool seeks_choices : {false, true}) {
    for (const Slot anchor : anchors_of(rule)) {
      if (!producer_ops(rule.pattern, anchor) && !has_open_calls(rule.pattern)) continue;
      Known known(rule.variables.size());
      known[anchor] = true;
      if (std::optional<Plan> plan =
              Planner(rule.pattern, std::move(known), {true, seeks_choices}).plan())
        return {anchor, !is_produced(rule.pattern, anchor), std::move(*plan)};
    }
  }
  reject_pattern(rule.place);
}

Plan plan_of(const dsl::Probe& probe, std::size_t parameters, const dsl::Place& place) {
  Known known(probe.end);
  std::fill_n(known.begin() + probe.subject, parameters, true);
  if (std::optional<Plan> plan =
          Planner(probe.pattern, std::move(known), {.seeks_choices = true}).plan())
    return std::move(*plan);
  reject_pattern(place);
}

}  // namespace reknit::engine
