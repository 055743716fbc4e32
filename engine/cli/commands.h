#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "reknit/reknit.h"

// The commands, apart from the parsing of their flags. Each throws Error for bad input.

namespace reknit::cli {

enum ExitStatus : std::uint8_t { kDone = 0, kFaultFound = 1, kBadInput = 2 };

/// What the commands that work on a program share.
struct ProgramCommand {
  std::filesystem::path input;
  Options options;
  bool quiet = false;
};

struct OptCommand : ProgramCommand {
  std::filesystem::path output;
  std::filesystem::path report;
  bool trace = false;
};

struct ShowCommand : ProgramCommand {
  std::filesystem::path output;  // Empty for standard output.
  std::string format;            // Empty to go by the extension of `output`.
  bool has_pipeline_flags = false;
};

struct MatchCommand : ProgramCommand {
  std::filesystem::path cases;
};

struct ExplainCommand : ProgramCommand {
  std::string rule;
  std::string node;
};

/// What `check` and `prove` share.
struct RuleCommand {
  std::vector<std::string> targets;  // Rule files, and names of sets and rules.
  Options options;
  std::filesystem::path cases;
  bool strict = false;
  bool quiet = false;
};

struct CheckCommand : RuleCommand {
  Bounds bounds;
};

struct ProveCommand : RuleCommand {
  ProofBounds bounds;
};

struct TestCommand {
  std::vector<std::filesystem::path> paths;
  TestOptions options;
  std::filesystem::path junit;
  bool quiet = false;
};

struct SplitConstCommand : ProgramCommand {
  std::filesystem::path constant;
  std::filesystem::path main;
};

struct FmtCommand {
  std::vector<std::filesystem::path> files;
  bool check = false;
};

struct ListCommand {
  Options options;
};

ExitStatus run(const OptCommand& command);
ExitStatus run(const ShowCommand& command);
ExitStatus run(const MatchCommand& command);
ExitStatus run(const ExplainCommand& command);
ExitStatus run(const CheckCommand& command);
ExitStatus run(const ProveCommand& command);
ExitStatus run(const TestCommand& command);
ExitStatus run(const FmtCommand& command);
ExitStatus run(const SplitConstCommand& command);
ExitStatus run(const ListCommand& command);

/// Adds cases to the file of `--cases`, and says so.
void save_cases(const std::filesystem::path& file, const std::vector<std::string>& cases);

}  // namespace reknit::cli
