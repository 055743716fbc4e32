#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reknit/graph.h"
#include "reknit/options.h"

namespace reknit {

namespace engine {
struct PassContext;
}  // namespace engine

/// What a Pass is given, for the length of one call.
class Editor {
 public:
  Editor(const engine::PassContext& context, const Pass& pass) : context_(context), pass_(pass) {}
  Editor(const Editor&) = delete;
  Editor& operator=(const Editor&) = delete;
  ~Editor() = default;

  Graph graph() const;
  /// Whether it depends on no input of the caller's, and on no state that is kept or changes.
  bool is_constant(const Value& value) const;

  /// Gives the users of a call's result to `replacement`, a Value or a Call, and removes what is
  /// then unused. As with a rule, the pass answers for the elements being equal, and the gate for
  /// the rest. If the gate declines, nothing changes, and its reason is returned.
  ///
  /// The gate takes as the match the calls from the replacement's values to `result`, and the
  /// producers of all that those and the replacement read. List in `also_matched` any calls further
  /// up that the pass relied on, so that it is declined if a write makes them say something else.
  std::optional<std::string> replace(const Value& result, const Argument& replacement,
                                     const std::vector<Node>& also_matched = {});

 private:
  const engine::PassContext& context_;
  const Pass& pass_;
};

}  // namespace reknit
