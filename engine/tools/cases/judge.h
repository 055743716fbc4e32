#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/pipeline/pipeline.h"
#include "engine/tools/cases/case_file.h"
#include "reknit/error.h"

namespace reknit::engine::cases {

/// What running a case showed.
struct Judgement {
  /// The ending that the case should have.
  Ending ending;
  /// Everything that is wrong, a differing ending aside.
  std::vector<std::string> faults;
  /// What kept the rules or the graph from loading.
  std::optional<Error> mistake;
  /// Why not all values of both graphs were compared; empty if they were, or a lowering fired.
  std::string uncompared;

  std::shared_ptr<const Pipeline> pipeline;  // Null if the rules do not load.
  std::map<std::string, std::size_t> fired;
  /// The guards that the case gives as the reasons for its misses.
  std::vector<dsl::Place> failed_guards;

  bool passes(const Case& item) const { return faults.empty() && ending == item.ending; }
};

Judgement judge(const Case& item, const dsl::Host& host = {});

/// The graph of a case, with seeded data for the weights that have none if the case asks for that.
std::unique_ptr<Program> program_of(const Case& item);

/// The ending that a refresh writes. It differs from the case's only if nothing else is wrong, and
/// never replaces an error, a warning or the claim that nothing changes.
Ending refreshed_ending(const Case& item, const Judgement& judgement);

}  // namespace reknit::engine::cases
