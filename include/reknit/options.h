#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace reknit {

/// Rules that are not in a file. They form the set `name`.
struct RuleText {
  std::string name;
  std::string text;
};

class Editor;

/// A transformation of one's own, in C++. It runs after the rules, and again after any edit.
struct Pass {
  std::string name;  // For `only`, `disable` and reports.
  std::function<void(Editor& editor)> run;
  std::string description;
};

/// Gives the text of a file, or nothing if there is no such file.
using FileReader = std::function<std::optional<std::string>(const std::filesystem::path& path)>;

/// A dtype, as rules write it: `float32`.
struct DTypeName {
  std::string name;

  bool operator==(const DTypeName&) const = default;
};

/// What a function of the host takes and gives: None, a number, a string, a dtype, a list, or an
/// object that rules only pass on and compare by its address. A device, a layout or a memory format
/// arrives as its name.
struct HostValue : std::variant<std::monostate, bool, std::int64_t, double, std::string, DTypeName,
                                std::vector<HostValue>, std::shared_ptr<const void>> {
  using variant::variant;
};

/// For an `extern def`. It must give the same for the same arguments, and may be called any number
/// of times, from any thread that runs the rules. What it throws ends the run.
using HostFunction = std::function<HostValue(const std::vector<HostValue>& arguments)>;

/// Where constant folding computes. It never changes the device that a program runs on.
enum class FoldDevice : std::uint8_t { Auto, Cpu, Cuda };

/// What to run. The default is the default pipeline. Set members by name: more may be added.
struct Options {
  /// Rules of one's own, which come ahead of the shipped ones. A file's set is named by its stem.
  std::vector<std::filesystem::path> rule_files;
  std::vector<RuleText> rule_texts;

  /// Names of sets, passes and rules. `only`, unless it is empty, replaces the default choice. What
  /// is said of a rule outranks what is said of its set, and otherwise `disable` wins.
  std::vector<std::string> only;
  std::vector<std::string> enable;
  std::vector<std::string> disable;
  /// Options of sets and passes, such as `{"split_cat.min_run", "4"}`.
  std::map<std::string, std::string> settings;

  /// Leaves out the rules that change how floats round, or that hold only for finite ones.
  bool exact = false;
  /// Lets the program's outputs have other strides.
  bool relax_strides = false;
  /// Globs for the parameters and buffers that are not to be treated as constant.
  std::vector<std::string> keep;
  FoldDevice device = FoldDevice::Auto;
  /// Stops after this many firings.
  std::optional<std::uint64_t> fuel;

  std::vector<Pass> passes;
  /// If it is set, it stands in for the disk when rule files and their imports are read.
  FileReader read_file;

  /// Fills `Report::profile`.
  bool profile = false;

  /// What `extern def` declares, by name.
  std::map<std::string, HostFunction> functions;
};

}  // namespace reknit
