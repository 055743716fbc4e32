#pragma once

#include <cstdint>
#include <filesystem>

#include "reknit/options.h"

// The commands, apart from the parsing of their flags. Each throws Error for bad input.

namespace reknit::cli {

enum ExitStatus : std::uint8_t { kDone = 0, kFaultFound = 1, kBadInput = 2 };

struct OptCommand {
  std::filesystem::path input;
  std::filesystem::path output;
  std::filesystem::path report;
  Options options;
  bool quiet = false;
};

struct ShowCommand {
  std::filesystem::path input;
};

struct ListCommand {
  Options options;
};

ExitStatus run(const OptCommand& command);
ExitStatus run(const ShowCommand& command);
ExitStatus run(const ListCommand& command);

}  // namespace reknit::cli
