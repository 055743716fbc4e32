#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "engine/tools/check/check.h"
#include "tests/mutation/mutants.h"

namespace reknit::mutation {

using Files = std::vector<dsl::RuleFile>;

/// The shipped rules, with a mutant in the place of one file.
struct Spoiled {
  engine::check::Reload load;
  std::shared_ptr<const dsl::Library> library;
  std::vector<const dsl::Rule*> changed;  // But for lowerings.
};

/// Absent if the mutant does not load.
std::optional<Spoiled> spoil(Files files, std::size_t position, const Mutant& mutant);

/// The indented lines of a file in `survivors`. Each must stand under a reason.
std::set<std::string> survivors_in(const std::filesystem::path& list);
/// Those of all the files.
std::set<std::string> listed_survivors();

}  // namespace reknit::mutation
