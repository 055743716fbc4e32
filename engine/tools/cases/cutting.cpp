#include "engine/tools/cases/cutting.h"

#include <algorithm>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "engine/rewrite/rule_runner.h"
#include "engine/support/utf8.h"
#include "engine/tools/cases/excerpt.h"
#include "engine/tools/cases/judge.h"
#include "engine/tools/check/case_heading.h"
#include "engine/tools/check/firings.h"
#include "engine/tools/explain/survey.h"

namespace reknit::engine::cases {
namespace {

using Names = std::unordered_map<ValueId, std::string>;

/// Those that mean something where only this rule's file is loaded.
dsl::Settings settings_for(const dsl::Rule& rule, const Catalog& catalog) {
  dsl::Settings settings(catalog.options().settings.begin(), catalog.options().settings.end());
  for (const dsl::Rule& other : catalog.library().rules) {
    if (other.shipped || other.set == rule.set) continue;
    std::erase_if(settings,
                  [&](const auto& setting) { return setting.first.starts_with(other.set + '.'); });
  }
  return settings;
}

/// Writes the cases of one rule. A match out of its model may fare otherwise, so it tries ever less
/// plain ways to cut one, and takes the first in which the rule fires.
class Cutter {
 public:
  Cutter(const dsl::Rule& rule, const Catalog& catalog) : rule_(rule) {
    // Only with `fold` is a weight stored.
    for (const std::string_view beside : {"", "fold"}) {
      const std::string heading = check::case_heading(rule, settings_for(rule, catalog), beside) +
                                  (catalog.options().relax_strides ? "relax-strides\n" : "");
      Options options = parse_cases("", "== trial\n" + heading).cases.front().options;
      options.fuel = 1;
      options.read_file = catalog.options().read_file;
      setups_.emplace_back(heading, std::make_unique<Pipeline>(
                                        Catalog(options, Catalog::Extent::Needed, catalog.host())));
    }
  }

  /// Empty if there has been one like it, or the calls cannot stand alone.
  std::string cut(const Excerpt& bare, const Excerpt& with_users) {
    std::unique_ptr<Program> plain = bare.make({});
    if (!plain || !seen_.insert(text_of(*plain, {})).second) return {};
    const Excerpt::Scaling scaling = bare.find_scaling();
    std::vector<Excerpt::Style> styles = {
        {}, {.is_dynamic = false}, {.has_data = true}, {.has_weights = false}};
    if (!scaling.empty()) styles.insert(styles.begin(), {.scaling = scaling});
    for (const Excerpt::Style& style : styles) {
      for (const Excerpt* excerpt : {&bare, &with_users}) {
        if (std::string text = cut(*excerpt, style); !text.empty())
          return written_.insert(text).second ? text : "";
      }
    }
    return fmt::format("{}{}misses: {}\n{}", setups_.front().first, seeding_for(*plain), rule_.name,
                       text_of(*plain, {}));
  }

 private:
  static std::string text_of(const Program& program, const Excerpt::Style& style) {
    constexpr std::size_t kMostElements = std::size_t{1} << 16U;
    return print_graph(program, {.max_elements = style.has_data ? kMostElements : 0});
  }

  static std::string_view seeding_for(const Program& program) {
    return program.signature.state.empty() ? "" : "seed-weights\n";
  }

  std::string cut(const Excerpt& excerpt, const Excerpt::Style& style) const {
    for (const bool hides_outputs : {false, true}) {
      const std::unique_ptr<Program> program = excerpt.make(style);
      if (!program) break;
      if (hides_outputs) check::copy_outputs(*program);
      const Case item{.seeds_weights = true, .graph = text_of(*program, style)};
      for (const auto& [heading, pipeline] : setups_) {
        if (fires(*pipeline, item)) {
          return fmt::format("{}{}fires: {}\n{}", heading, seeding_for(*program), rule_.name,
                             item.graph);
        }
      }
    }
    return {};
  }

  bool fires(const Pipeline& pipeline, const Case& item) const try {
    return pipeline.run(*program_of(item)).fired.contains(rule_.name);
  } catch (const Error&) {
    return false;
  }

  const dsl::Rule& rule_;
  std::vector<std::pair<std::string, std::unique_ptr<Pipeline>>> setups_;  // Each with its heading.
  std::set<std::string> seen_;
  std::set<std::string> written_;
};

Names names_in(const dsl::Rule& rule, Arguments slots) {
  Names names;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const std::string& name = rule.variables[slot].name;
    if (!name.empty() && slots[slot].is_value()) names.try_emplace(slots[slot].id(), name);
  }
  return names;
}

/// A guard may look at them.
std::vector<NodeId> with_users(std::vector<NodeId> calls, const Graph& graph) {
  constexpr std::size_t kMostAdded = 16;
  const std::size_t count = calls.size();
  for (std::size_t i = 0; i < count; ++i) {
    for (const Datum& result : graph.results(calls[i])) {
      for (const UseId use : graph.uses(result.id())) {
        const NodeId user = graph.user(use);
        if (calls.size() < count + kMostAdded && graph.is_call(user) &&
            std::ranges::count(calls, user) == 0)
          calls.push_back(user);
      }
    }
  }
  return calls;
}

}  // namespace

std::vector<std::string> cut_cases(Program& program, const Pipeline& pipeline,
                                   std::span<const dsl::Rule* const> rules, HostKernels kernels) {
  Tracer tracer(program, pipeline, kernels);
  Wording wording(program, tracer.printer());
  Rewriter rewriter(program, dry_run_options(pipeline, kernels));
  RuleRunner runner(rewriter);
  const Graph& graph = program.graph;
  std::vector<std::string> cases;
  for (const dsl::Rule* rule : rules) {
    const CompiledRule compiled(*rule);
    std::optional<Cutter> cutter;
    for (const NodeId anchor : anchors_in(graph, compiled)) {
      runner.match(compiled, anchor, [&] {
        std::vector<NodeId> calls;
        std::ranges::copy_if(runner.matcher().nodes(), std::back_inserter(calls),
                             [&](NodeId node) { return graph.is_call(node); });
        const Names names = names_in(*rule, runner.matcher().slots());
        if (!cutter) cutter.emplace(*rule, pipeline.catalog());
        const std::string text =
            cutter->cut({program, rewriter.constants(), calls, names},
                        {program, rewriter.constants(), with_users(calls, graph), names});
        if (!text.empty()) {
          cases.push_back(
              fmt::format("== {} at {}\n{}", rule->name, printable(wording.name(anchor)), text));
        }
        return false;
      });
    }
  }
  return cases;
}

}  // namespace reknit::engine::cases
