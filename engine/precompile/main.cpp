// Runs during the build: compiles the shipped rules and the prelude, and writes the C++ that
// defines what precompiled.h declares. Usage: precompile_rules OUTPUT
#include <algorithm>
#include <fstream>
#include <iostream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "dsl/sema/library.h"
#include "engine/interpret/codegen.h"
#include "engine/match/compiled_rule.h"
#include "reknit/error.h"
#include "rules/shipped.h"

namespace reknit::engine {
namespace {

std::unique_ptr<dsl::Library> load(std::span<const dsl::RuleFile> files) {
  std::unique_ptr<dsl::Library> library = dsl::load_rules(files, files);
  library->diagnostics.throw_if_errors();
  // Its id and its address would mean nothing in another process.
  if (!library->custom_ops.all().empty()) throw Error("a shipped file cannot declare an op");
  return library;
}

std::string spell(const dsl::Decorators& decorators) {
  const auto& [phase, tolerance, approx, finite, cheaper, lowering, leaves_core, once] = decorators;
  return fmt::format("{{{}, {:a}, {}, {}, {}, {}, {}, {}}}", phase, tolerance, approx, finite,
                     cheaper, lowering, leaves_core, once);
}

std::string precompile_prelude() {
  const std::unique_ptr<dsl::Library> library = load(dsl::rule_files_of(prelude_files()));
  std::deque<dsl::Definition>& definitions = library->definitions;
  std::ranges::stable_sort(definitions, {},
                           [](const dsl::Definition& each) { return each.op->id; });
  std::string words;
  std::string rows;
  for (std::size_t i = 0; i < definitions.size(); ++i) {
    words += fmt::format("constexpr std::uint64_t kBody{}[] = {{{:#x}}};\n", i,
                         fmt::join(compile_definition(definitions[i], false), ","));
    rows += fmt::format("{{{}, kBody{}}},\n", definitions[i].op->id, i);
  }
  return fmt::format(R"({}
constexpr PrecompiledDefinition kPrelude[] = {{
{}}};
std::span<const PrecompiledDefinition> precompiled_prelude() {{ return kPrelude; }}
)",
                     words, rows);
}

std::string precompile() {
  const std::vector<dsl::RuleFile> files = dsl::rule_files_of(shipped_files());
  const std::unique_ptr<dsl::Library> library = load(files);
  std::string words;
  std::string rows;
  for (std::size_t i = 0; i < library->rules.size(); ++i) {
    const dsl::Rule& rule = library->rules[i];
    const CompiledRule compiled(rule, CompiledRule::Purpose::Speed);
    words += fmt::format("constexpr std::uint64_t kWords{}[] = {{{:#x}}};\n", i,
                         fmt::join(compiled.words(), ","));
    const auto file = std::ranges::find_if(
        files, [&](const dsl::RuleFile& each) { return each.source.get() == rule.place.source; });
    rows += fmt::format("{{{}, \"{}\", R\"rules({})rules\", {}, {}, {}, kWords{}}},\n",
                        file - files.begin(), rule.name, rule.description, rule.place.span.begin,
                        rule.place.span.end, spell(rule.decorators), i);
  }
  return fmt::format(R"(#include "engine/precompile/precompiled.h"
namespace reknit::engine {{
{}
constexpr PrecompiledRule kRules[] = {{
{}}};
std::span<const PrecompiledRule> precompiled_rules() {{ return kRules; }}
{}}}
)",
                     words, rows, precompile_prelude());
}

}  // namespace
}  // namespace reknit::engine

int main(int argc, char** argv) try {
  if (argc != 2) throw reknit::Error("usage: precompile_rules OUTPUT");
  const std::string text = reknit::engine::precompile();
  if (!(std::ofstream(argv[1]) << text << std::flush))
    throw reknit::Error(std::string("cannot write ") + argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
