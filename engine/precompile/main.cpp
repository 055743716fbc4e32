// Runs during the build: compiles the shipped rules, and writes the C++ that defines
// `precompiled_rules`. Usage: precompile_rules OUTPUT
#include <algorithm>
#include <fstream>
#include <iostream>

#include <fmt/format.h>

#include "dsl/sema/library.h"
#include "engine/match/compiled_rule.h"
#include "reknit/error.h"
#include "rules/shipped.h"

namespace reknit::engine {
namespace {

std::string precompile() {
  std::vector<dsl::RuleFile> files;
  for (const ShippedFile& file : shipped_files()) {
    files.push_back({std::make_shared<dsl::Source>(std::string(file.path), std::string(file.text)),
                     std::string(file.set)});
  }
  const std::unique_ptr<dsl::Library> library = dsl::load_rules(files, files);
  library->diagnostics.throw_if_errors();
  // Its id and its address would mean nothing in another process.
  if (!library->declared_ops.empty()) throw Error("a shipped rule cannot declare an op");

  std::string words;
  std::string rows;
  for (std::size_t i = 0; i < library->rules.size(); ++i) {
    const dsl::Rule& rule = library->rules[i];
    const CompiledRule compiled(rule, CompiledRule::Purpose::Speed);
    words += fmt::format("constexpr std::uint64_t kWords{}[] = {{{:#x}}};\n", i,
                         fmt::join(compiled.words(), ","));
    const auto file = std::ranges::find_if(
        files, [&](const dsl::RuleFile& each) { return each.source.get() == rule.place.source; });
    rows += fmt::format("{{{}, \"{}\", R\"rules({})rules\", {}, {}, {}, {}, {}, kWords{}}},\n",
                        file - files.begin(), rule.name, rule.description, rule.place.span.begin,
                        rule.place.span.end, rule.approx, rule.lowering, rule.cheaper, i);
  }
  return fmt::format(R"(#include "engine/precompile/precompiled.h"
namespace reknit::engine {{
{}
constexpr PrecompiledRule kRules[] = {{
{}}};
std::span<const PrecompiledRule> precompiled_rules() {{ return kRules; }}
}}
)",
                     words, rows);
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
