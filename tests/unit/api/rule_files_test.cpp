#include <fmt/format.h>

#include "tests/unit/api/fixtures.h"

namespace reknit::testing {
namespace {

doctest::String error_in(const std::filesystem::path& rules) {
  return error_of([&] { Optimizer({.rule_files = {rules}}); });
}

TEST_CASE("an import is sought beside its file, and brings definitions but no rules") {
  const Folder folder;
  folder.write("lib/pairs.rules", "pattern twice(x):\n    match: neg(neg(x))\n");
  folder.write("lib/all.rules", std::string("import pairs\n") + kOwnRules);
  const auto rules = folder.write("mine.rules", R"(import "lib/all.rules"
import "lib/pairs.rules"
rule imported:
    match:   y = twice(x)
    where:   x.ndim == rank
    rewrite: y = x
)");
  Program program = Program::parse(kNegations);
  const Report report = Optimizer({.rule_files = {rules}, .only = {"mine"}}).run(program);
  CHECK(report.fired == std::map<std::string, std::size_t>{{"imported", 1}});
}

TEST_CASE("each shipped file passes the checks of a user's, which include its unused helpers") {
  std::size_t files = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(REKNIT_SOURCE_DIR "/rules")) {
    if (entry.path().extension() != ".rules") continue;
    CAPTURE(entry.path().string());
    CHECK(Optimizer({.rule_files = {entry.path()}, .only = {"dce"}}).warnings().empty());
    ++files;
  }
  CHECK(files > 0);
}

TEST_CASE("an import that is not beside its file may be shipped") {
  const Folder folder;
  const auto rules = folder.write("mine.rules", "import views\n");
  CHECK(error_in(rules) == "");
  folder.write("views.rules", "not a rule\n");
  CHECK(error_in(rules) == doctest::Contains("views.rules:1:"));
}

TEST_CASE("a mistake in an imported file is placed there") {
  const Folder folder;
  folder.write("lib.rules", "def f(x):\n    return y\n");
  CHECK(error_in(folder.write("mine.rules", "import lib\n")) ==
        doctest::Contains("lib.rules:2:12:"));
}

TEST_CASE("files cannot import each other") {
  const Folder folder;
  folder.write("b.rules", "import a\n");
  const doctest::String error = error_in(folder.write("a.rules", "import b\n"));
  CHECK(error == doctest::Contains("b.rules:1:8:"));
  CHECK(error == doctest::Contains("the files import each other"));
}

TEST_CASE("a rule file that is missing is named") {
  CHECK(error_in(Folder() / "missing.rules") == doctest::Contains("missing.rules"));
}

TEST_CASE("nesting has limits") {
  const Folder folder;
  const auto chain = [](int length, std::string_view body) {
    std::string text = "def f0(x):\n    return x\n";
    for (int i = 1; i <= length; ++i) {
      text +=
          fmt::format("def f{}(x):\n    return {}\n", i, fmt::format(fmt::runtime(body), i - 1));
    }
    return text;
  };
  CHECK(error_in(folder.write("deep.rules", chain(17, "f{0}(x)"))) ==
        doctest::Contains("helpers are nested more than 16 deep"));
  CHECK(error_in(folder.write("wide.rules", chain(10, "f{0}(f{0}(x))"))) ==
        doctest::Contains("uses helpers more than 1000 times"));
  for (int i = 0; i < 70; ++i)
    folder.write(fmt::format("m{}.rules", i), fmt::format("import m{}\n", i + 1));
  CHECK(error_in(folder / "m0.rules") == doctest::Contains("imports are nested more than 64 deep"));
}

}  // namespace
}  // namespace reknit::testing
