#pragma once

#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <doctest/doctest.h>

#include "engine/io/pt2/pt2.h"
#include "engine/io/zip/reader.h"
#include "engine/io/zip/writer.h"
#include "reknit/error.h"
#include "tests/support/files.h"

namespace reknit::engine::testing {

namespace fs = std::filesystem;

/// A directory that lasts as long as a test.
class Scratch {
 public:
  Scratch() {
    std::string pattern = fs::temp_directory_path() / "reknit-test-XXXXXX";
    REQUIRE(::mkdtemp(pattern.data()) != nullptr);
    path_ = pattern;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { fs::remove_all(path_); }

  const fs::path& path() const { return path_; }
  fs::path operator/(std::string_view name) const { return path_ / name; }

 private:
  fs::path path_;
};

inline fs::path sample(std::string_view name) {
  return fs::path(REKNIT_SOURCE_DIR) / "tests/data/pt2" / (std::string(name) + ".pt2");
}

inline std::string contents(const fs::path& path) { return std::string(MappedFile(path).text()); }

/// By their names under the root folder.
using Entries = std::map<std::string, std::string>;

constexpr const char* kModel = "models/model.json";
constexpr const char* kWeights = "data/weights/model_weights_config.json";
constexpr const char* kConstants = "data/constants/model_constants_config.json";

inline Entries unpack(const fs::path& path) {
  const MappedFile file(path);
  const zip::Reader zip(file.text(), path);
  Entries entries;
  std::string buffer;
  for (const zip::Entry& entry : zip.entries()) {
    entries.emplace(entry.name.substr(entry.name.find('/') + 1), zip.read(entry, buffer));
  }
  return entries;
}

inline fs::path pack(const Entries& entries, const fs::path& path) {
  OutputFile file(path);
  zip::Writer zip(file);
  for (const auto& [name, content] : entries) zip.add("root/" + name, content);
  zip.finish();
  file.commit();
  return path;
}

inline void replace(std::string& text, std::string_view old_text, std::string_view new_text) {
  const std::size_t at = text.find(old_text);
  REQUIRE_MESSAGE(at != std::string::npos, std::string(old_text));
  text.replace(at, old_text.size(), new_text);
}

/// The message of the Error that `action` throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline void check_has(const std::string& text, const std::string& part) {
  CHECK_MESSAGE(has(text, part), "`", part, "` is not in: ", text);
}

inline Datum named(const Program& program, std::string_view name, BlockId block = Graph::kMain) {
  for (const NodeId node : program.graph.nodes(block)) {
    for (const Datum& value : program.graph.results(node)) {
      if (program.graph.name(value.id()) == name) return value;
    }
  }
  FAIL("no value is called ", std::string(name));
  return {};
}

inline NodeId producer_of(const Program& program, std::string_view name) {
  return program.graph.producer(named(program, name).id());
}

/// A program after it was written and read again. Writing that must give the same bytes.
struct Written {
  explicit Written(const Program& original) {
    const Scratch scratch;
    write_pt2(original, scratch / "first");
    entries = unpack(scratch / "first");
    program = read_pt2(scratch / "first");
    write_pt2(*program, scratch / "second");
    CHECK(unpack(scratch / "second").at(kModel) == entries.at(kModel));
    CHECK((contents(scratch / "first") == contents(scratch / "second")));
  }

  const std::string& model() const { return entries.at(kModel); }

  Entries entries;
  std::unique_ptr<Program> program;
};

}  // namespace reknit::engine::testing
