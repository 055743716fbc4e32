#include "tests/fuzz/targets.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include <fmt/format.h>

#include "dsl/format/format.h"
#include "dsl/sema/library.h"
#include "dsl/syntax/parser.h"
#include "engine/graph/integrity.h"
#include "engine/io/pt2/pt2.h"
#include "engine/io/text/text.h"
#include "engine/io/zip/reader.h"
#include "engine/support/mapped_file.h"
#include "reknit/error.h"
#include "rules/shipped.h"
#include "tests/fuzz/bundle.h"
#include "tests/support/files.h"

namespace reknit::fuzz {
namespace {

namespace fs = std::filesystem;

/// A path in a directory that lasts as long as the process.
fs::path scratch(std::string_view name) {
  static const struct Directory {
    Directory() {
      if (::mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot create " + path);
    }
    ~Directory() { fs::remove_all(path); }
    std::string path = fs::temp_directory_path() / "reknit-fuzz-XXXXXX";
  } directory;
  return fs::path(directory.path) / name;
}

/// In the order of their paths.
std::vector<std::string> project_files(std::string_view directory, std::string_view extension) {
  std::vector<fs::path> paths;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(fs::path(REKNIT_SOURCE_DIR) / directory)) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  std::vector<std::string> contents;
  contents.reserve(paths.size());
  for (const fs::path& path : paths) contents.emplace_back(engine::MappedFile(path).text());
  return contents;
}

template <class Action>
bool accepts(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

dsl::SourcePtr source_of(std::string_view text) {
  return std::make_shared<dsl::Source>(scratch("input").string(), std::string(text));
}

/// A program that was read is printed as text that reads back as the same.
void check_text_of(const engine::Program& program) {
  const std::string printed = engine::print_graph(program);
  const std::string again = engine::print_graph(*engine::read_graph(source_of(printed)));
  if (again != printed) throw std::logic_error(fmt::format("{}\nreads as\n{}", printed, again));
}

/// The writer may refuse a program, but an archive that it writes can be read.
void check_archive_of(const engine::Program& program) {
  constexpr std::size_t kWorthWriting = 1U << 20U;
  for (const auto& [input, state] : program.signature.state) {
    if (state.blob && state.blob->size() > kWorthWriting) return;
  }
  if (accepts([&] { engine::write_pt2(program, scratch("out.pt2")); })) {
    engine::read_pt2(scratch("out.pt2"));
  }
}

const std::vector<dsl::RuleFile>& shipped_rules() {
  static const auto files = dsl::rule_files_of(engine::shipped_files());
  return files;
}

bool imports_from_elsewhere(const dsl::syntax::Declaration& declaration) {
  return declaration.kind == dsl::syntax::Declaration::Kind::Import &&
         (declaration.value.text.starts_with('/') ||
          declaration.value.text.find("..") != std::string::npos);
}

bool run_rules(std::string_view input) {
  const dsl::RuleFile file = {source_of(input), "input"};
  dsl::Diagnostics mistakes;
  const dsl::syntax::File tree = dsl::parse(file.source, mistakes);
  if (std::ranges::any_of(tree.declarations, imports_from_elsewhere)) return false;
  if (mistakes.error_count() == 0) {
    const std::string formatted = dsl::format(file.source);
    if (dsl::format(source_of(formatted)) != formatted) {
      throw std::logic_error("formatting changes this again:\n" + formatted);
    }
  }
  return accepts([&] {
    const auto library = dsl::load_rules({&file, 1}, shipped_rules());
    library->diagnostics.throw_if_errors();
    for (const dsl::Rule& rule : library->rules) {
      if (rule.example == nullptr || rule.place.source != file.source.get()) continue;
      engine::read_graph(file.source, *rule.example, library->custom_ops.all());
    }
  });
}

bool run_graph(std::string_view input) {
  std::unique_ptr<engine::Program> program;
  if (!accepts([&] { program = engine::read_graph(source_of(input)); })) return false;
  engine::verify_thoroughly(*program);  // Written types may be wrong, which it must survive.
  check_text_of(*program);
  check_archive_of(*program);
  return true;
}

bool run_zip(std::string_view input) {
  return accepts([&] {
    engine::require_known_kind("input", input);
    const engine::zip::Reader zip(input, "input");
    std::string buffer;
    for (const engine::zip::Entry& entry : zip.entries()) {
      if (zip.find(entry.name) != &entry || zip.read(entry, buffer).size() != entry.size) {
        throw std::logic_error(fmt::format("`{}` is not what the directory says", entry.name));
      }
    }
  });
}

bool run_archive(std::string_view input) {
  std::unique_ptr<engine::Program> program;
  const bool accepted = accepts([&] {
    write_bundle_as_zip(input, scratch("in.pt2"));
    program = engine::read_pt2(scratch("in.pt2"));
  });
  if (!accepted) return false;
  engine::verify_thoroughly(*program);
  engine::print_graph(*program);
  check_archive_of(*program);
  return true;
}

std::vector<std::string> rule_seeds() {
  std::vector<std::string> seeds = project_files("tests/unit/syntax", ".rules");
  for (const engine::ShippedFile& file : engine::shipped_files()) {
    // The files of a directory import each other, which a lone file cannot.
    if (std::ranges::count(file.path, '/') == 1 ||
        file.text.find("\nimport ") == std::string_view::npos)
      seeds.emplace_back(file.text);
  }
  return seeds;
}

std::vector<std::string> archive_files() { return project_files("tests/data/pt2", ".pt2"); }

std::vector<std::string> graph_seeds() {
  std::vector<std::string> seeds = project_files("tests/fuzz/seeds", ".graph");
  for (std::string& text : project_files("tests/unit/text", ".graph"))
    seeds.push_back(std::move(text));
  return seeds;
}

std::vector<std::string> zip_seeds() {
  std::vector<std::string> seeds = project_files("tests/fuzz/seeds", ".zip");
  seeds.push_back(archive_files().front());
  return seeds;
}

std::vector<std::string> archive_seeds() {
  std::vector<std::string> seeds;
  for (const std::string& zip : archive_files()) seeds.push_back(bundle_of_zip(zip));
  for (const std::string& text : project_files("tests/fuzz/seeds", ".graph")) {
    engine::write_pt2(*engine::read_graph(source_of(text)), scratch("seed.pt2"));
    seeds.push_back(bundle_of_zip(engine::MappedFile(scratch("seed.pt2")).text()));
  }
  return seeds;
}

constexpr auto kTargets = std::to_array<Target>({
    {"rules", run_rules, rule_seeds},
    {"graph", run_graph, graph_seeds},
    {"zip", run_zip, zip_seeds},
    {"archive", run_archive, archive_seeds},
});

}  // namespace

std::span<const Target> targets() { return kTargets; }

}  // namespace reknit::fuzz
