#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "engine/tools/lsp/analysis.h"

namespace reknit::engine::lsp {

// The work that takes too long for a keystroke. It shares nothing with the server's thread.

struct Snapshot {
  Document document;
  OpenTexts texts;
  std::string model;  // Empty if the client names none.
};

struct Outcome {
  Json diagnostics = Json::array();
  Json lenses = Json::array();
};

/// Checks each rule, or runs each case. `tell` gets all the diagnostics so far, whenever there are
/// more.
void verify(const Snapshot& snapshot, const std::stop_token& stop,
            const std::function<void(const Json&)>& tell);

/// For each rule, a lens with how often it fires on the model, and if never, its nearest miss.
Outcome try_on_model(const Snapshot& snapshot);

}  // namespace reknit::engine::lsp
