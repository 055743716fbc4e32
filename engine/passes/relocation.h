#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "engine/rewrite/structural_edit.h"

namespace reknit::engine {

/// What must go to the CPU with a flag so that no call mixes devices: its views, the writes to it,
/// the small values that they write, and what stands for any of these in subgraphs.
class Relocation {
 public:
  /// `flag` is state. Nothing is edited yet.
  Relocation(Program& program, ValueId flag, bool moves_persistent);

  /// Why the flag cannot move, as a clause. Empty if it can.
  const std::string& reason() const { return reason_; }
  void apply(StructuralEdit& edits) const;

 private:
  struct Member {
    ValueId value;
    NodeId link;  // The call that ties it to the flag; none if it is the flag's own memory.
  };

  void include(const Datum& value, NodeId link);
  void refuse(NodeId link);
  void follow_producer(const Member& member);
  void follow_state(const State& state, const Member& member);
  void follow_use(UseId use, NodeId link);
  void follow_operand(NodeId holder, std::size_t position, NodeId link);
  void follow_result(NodeId holder, std::size_t position, NodeId link);
  void follow_call(NodeId call, NodeId link);
  Arguments on_cpu(Arguments arguments);

  Program& program_;
  const Graph& graph_;
  const State& flag_;
  const Type& flag_type_;
  bool moves_persistent_;

  std::vector<Member> members_;
  std::vector<NodeId> calls_;  // Those without subgraphs.
  std::unordered_set<ValueId> included_;
  std::unordered_set<NodeId> followed_;
  std::string reason_;
  Arena scratch_;
};

/// The value whose memory a tensor shows, looked for through views, writes and subgraphs.
ValueId memory_behind(ValueId value, const Rewriter& rewriter);

}  // namespace reknit::engine
