#include "tests/unit/api/fixtures.h"

namespace reknit::testing {
namespace {

using doctest::Contains;

constexpr const char* kSampleArchive = REKNIT_SOURCE_DIR "/tests/data/pt2/torch-2.14.pt2";

TEST_CASE("a program is parsed, counted and printed") {
  const Program program = Program::parse(kNegations);
  CHECK(program.node_count() == 5);
  CHECK(program.notes().empty());
  CHECK(Program::parse(program.text()).text() == program.text());
}

TEST_CASE("a mistake in text is placed under the name that it was given") {
  const auto parse = [] {
    Program::parse("graph main(x: float32[4]):\n    return rellu(x)\n", "mine");
  };
  CHECK(error_of(parse) == Contains("mine:2:12:"));
}

TEST_CASE("the extension decides what is saved, and the content what is loaded") {
  const Folder folder;
  const Program program = Program::load(kSampleArchive);
  program.save(folder / "a.pt2");
  program.save(folder / "a.graph");
  CHECK(std::ifstream(folder / "a.pt2").get() == 'P');
  CHECK(std::filesystem::file_size(folder / "a.graph") == program.text().size());
  for (const char* name : {"a.pt2", "a.graph"}) {
    std::filesystem::rename(folder / name, folder / "renamed.bin");
    CHECK(Program::load(folder / "renamed.bin").text() == program.text());
  }
  CHECK(error_of([&] { program.save(folder / "a.onnx"); }) ==
        Contains("a.onnx: the name must end in"));
  CHECK_FALSE(std::filesystem::exists(folder / "a.onnx"));
}

TEST_CASE("a program may be saved over its own file, and lives on") {
  const Folder folder;
  std::filesystem::copy_file(kSampleArchive, folder / "model.pt2");
  Program program = Program::load(folder / "model.pt2");
  const Report report = Optimizer().run(program);
  REQUIRE(report.nodes_after < report.nodes_before);
  program.save(folder / "model.pt2");
  program.save(folder / "again.pt2");
  CHECK(Program::load(folder / "model.pt2").node_count() == report.nodes_after);
  CHECK(Program::load(folder / "again.pt2").text() == Program::load(folder / "model.pt2").text());
}

TEST_CASE("a file that cannot be read or written is named") {
  const Folder folder;
  CHECK(error_of([&] { Program::load(folder / "missing.pt2"); }) == Contains("missing.pt2"));
  CHECK(error_of([&] { Program::load(folder.write("empty.pt2", "")); }) ==
        Contains("empty.pt2: the file is empty"));
  CHECK(error_of([&] { Program::parse(kNegations).save(folder / "nowhere/a.graph"); }) ==
        Contains("nowhere/a.graph"));
}

TEST_CASE("a program outlives the optimizer that rewrote it, and can be moved") {
  Program program = Program::parse(kNegations);
  Optimizer({.rule_texts = {{"own", R"(
op "lib::rectify(Tensor x, str how) -> Tensor"
rule lower:
    match:   y = relu(x)
    rewrite:
        y = lib.rectify(x, "gently")
        y.meta["by"] = "own rule"
)"}},
             .only = {"own"}})
      .run(program);
  const doctest::String text(Program(std::move(program)).text().c_str());
  CHECK(text == Contains("\"gently\")"));
  CHECK(text == Contains(".meta[\"by\"] = \"own rule\""));
}

}  // namespace
}  // namespace reknit::testing
