#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/graph/program.h"
#include "engine/rewrite/storages.h"
#include "engine/rewrite/turnover.h"

namespace reknit::engine {

/// Follows a change of strides forwards, by inferring each user again, until the types agree with
/// those that are recorded. It visits only values whose types must be updated anyway if the firing
/// goes ahead.
class LayoutCheck {
 public:
  /// A user that the new strides would break, and the replacement that they come from.
  struct Objection {
    NodeId user;
    std::size_t replacement = 0;
  };

  struct Retyping {
    ValueId value;
    const Type* type = nullptr;
  };

  LayoutCheck(Program& program, const Storages& storages, bool relax_strides)
      : program_(program),
        graph_(program.graph),
        storages_(storages),
        relax_strides_(relax_strides) {}

  std::optional<Objection> run(const Firing& firing, Turnover& turnover);

  /// The values downstream that get other strides, after a run without objection.
  const std::vector<Retyping>& retypings() const { return retypings_; }
  /// Forgets those of the last run.
  void reset() { retypings_.clear(); }

 private:
  struct Change {
    const Type* type;
    std::size_t replacement;
  };

  bool change(const Datum& value, Change change, Turnover& turnover);
  bool suits_output(UseId use, const Type& before, const Type& after) const;
  bool revisit(NodeId user, Turnover& turnover);
  bool adopt_results(NodeId user, std::size_t replacement, Turnover& turnover);
  Datum substitute(const Datum& argument);
  bool object(NodeId user, std::size_t replacement);

  Program& program_;
  const Graph& graph_;
  const Storages& storages_;
  bool relax_strides_;

  std::unordered_map<ValueId, Change> changes_;
  std::vector<NodeId> pending_;  // A heap, earliest on top.
  std::vector<Retyping> retypings_;
  std::optional<Objection> objection_;
  std::vector<const Type*> inferred_;
  Arena scratch_;
};

/// Whether two tensors of one shape address their storage alike, strides that are never stepped
/// included.
bool same_layout(const Type& a, const Type& b);

}  // namespace reknit::engine
