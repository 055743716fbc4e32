#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reknit/error.h"
#include "reknit/graph.h"
#include "reknit/sink.h"

namespace reknit {

/// An exported PyTorch program: its graph, its signature and its weights. Functions throw Error.
class Program {
 public:
  /// Reads a `.pt2` archive or graph text, whichever the file holds. Weights are not loaded, so the
  /// file must not be changed in place while the program lives.
  static Program load(const std::filesystem::path& path);
  /// Reads graph text. Messages call it `name`.
  static Program parse(std::string text, std::string name = "<text>");

  Program(Program&& other) noexcept;
  Program& operator=(Program&& other) noexcept;
  ~Program();

  /// Writes graph text if `path` ends in `.graph`, and an archive if it ends in `.pt2`. An existing
  /// file is replaced only by a complete new one, so it may be the file that was loaded.
  void save(const std::filesystem::path& path) const;
  /// Text leaves out the data of large weights unless `all_data` is set, and returns a warning if
  /// it does.
  std::optional<std::string> write(Sink& sink, Format format, bool all_data = false) const;
  /// The program as graph text, without the data of large weights.
  std::string text() const;
  /// The graph in Graphviz's language, and as Graphviz's `dot` draws it.
  std::string dot() const;
  std::string svg() const;

  /// What it was read from.
  Format format() const;
  Graph graph() const;
  /// Calls, those in subgraphs included.
  std::size_t node_count() const;
  /// What its user should be told about the file that it came from, a sentence each.
  std::vector<std::string> notes() const;

 private:
  friend class Optimizer;
  explicit Program(std::unique_ptr<engine::Program> program);

  std::unique_ptr<engine::Program> program_;
};

}  // namespace reknit
