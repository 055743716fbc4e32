#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/passes/fold/control_flow.h"
#include "engine/passes/fold/plan.h"

namespace reknit::engine {
namespace {

std::string why_it_varies(ValueId value, const FoldPlan& plan) {
  const ConstantNodes& constants = plan.constants();
  const std::string label = label_of(constants.graph().producer(value), constants.graph());
  const State* state = constants.program().state_of(value);
  if (state == nullptr) return fmt::format("it reads {}, which is not constant", label);
  if ((constants.aliases().facts(value) & AliasAnalysis::kWritten) != 0)
    return fmt::format("it reads {}, which the program may write to", label);
  if (!state->blob || state->stored == nullptr)
    return fmt::format("it reads {}, which has no data that reknit can read", label);
  return fmt::format("it reads {}, which is kept, or updated by an output", label);
}

std::string why_it_failed(const EvalFailure& failure) {
  switch (failure.kind) {
    case EvalFailure::Kind::Raises: return "PyTorch would raise: " + failure.reason;
    case EvalFailure::Kind::TooLarge:
      return "computing it takes more than fold.memory_bytes: " + failure.reason;
    case EvalFailure::Kind::Unsupported: break;
  }
  return "it cannot be computed: " + failure.reason;
}

std::string reason_for(NodeId node, const FoldPlan& plan) {
  const ConstantNodes& constants = plan.constants();
  const Graph& graph = constants.graph();
  const std::string op = graph.op(node).name();
  using enum NotFoldedReason;
  switch (plan.reason(node)) {
    case None: return {};
    case Varies:
      for (const Use& operand : graph.operands(node)) {
        if (!constants.contains(operand.value().id()))
          return why_it_varies(operand.value().id(), plan);
      }
      return "it is not a call";
    case Effect: return fmt::format("`{}` has an effect, or no schema that rules one out", op);
    case Subgraph: return "it holds a subgraph, whose nodes fold one by one";
    case Loop: return "it is in the body of a loop, or of a call that reknit does not know";
    case Autocast: return "it runs under autocast, in a dtype that the graph does not show";
    case Written: return "its result is written to with what is not constant";
    case Lowered: return "a lowering has tagged it";
    case LastBit:
      return "its last bit may decide an integer or a comparison, and only PyTorch has that bit";
    case Skipped: return fmt::format("fold.skip names `{}`", op);
    case NoKernel: return fmt::format("there is no kernel for `{}` with these arguments", op);
    case Failed: return why_it_failed(plan.failure(node));
    case Unused: return "nothing reads its result";
    case NoStaticTensor: return "its result is not a tensor of static size";
    case Output:
      return "an output may share the memory of its result, which must be new at each call";
    case Observed: return "an op such as `as_strided` depends on the storage of its result";
    case ReadBetweenWrites: return "its result is read at run time before the last write to it";
    case SharesTemporary: return "it shares written memory with a node that stays";
    case OwnDtype:
      return "its floats are made of integer weights, so `.to(dtype)` must not convert them";
    case Layout: return "its users need strides that a dense tensor cannot have";
    case Transpose: return "fold.transposes is off";
    case TooLarge:
      return "its result is larger than fold.small_bytes, and than the weights that folding would "
             "free";
    case Tied: return "a tied weight would be stored twice";
  }
  return {};
}

std::string_view summary_of(NotFoldedReason reason) {
  using enum NotFoldedReason;
  switch (reason) {
    case None:
    case Varies:
    case Subgraph:
    case Unused: return {};
    case Effect: return "has an effect";
    case Loop: return "in a loop";
    case Autocast: return "autocast";
    case Written:
    case ReadBetweenWrites:
    case SharesTemporary: return "written memory";
    case Lowered: return "lowered";
    case LastBit: return "last bit matters";
    case Skipped:
    case Transpose: return "skipped by an option";
    case NoKernel: return "no kernel";
    case Failed: return "cannot be computed";
    case NoStaticTensor: return "no static tensor";
    case Output: return "output would alias";
    case Observed: return "storage is observed";
    case OwnDtype: return "made of integer weights";
    case Layout: return "strides are needed";
    case TooLarge: return "too large";
    case Tied: return "tied weight";
  }
  return {};
}

}  // namespace

void tally_declines(const FoldPlan& plan, Tally& tally) {
  tally.declines.clear();
  std::set<NodeId> calls(plan.constants().candidates().begin(),
                         plan.constants().candidates().end());
  calls.insert(plan.constants().rejected().begin(), plan.constants().rejected().end());
  for (const NodeId call : calls) {
    if (const std::string_view reason = summary_of(plan.reason(call)); !reason.empty())
      ++tally.declines[reason];
  }
}

std::vector<std::string> notes_on(const FoldPlan& plan) {
  constexpr std::size_t kMostFailuresNamed = 8;
  const Graph& graph = plan.constants().graph();
  std::vector<std::string> notes;
  std::set<std::string> without_kernel;
  for (const NodeId node : plan.constants().rejected()) {
    const NotFoldedReason reason = plan.reason(node);
    if (reason == NotFoldedReason::NoKernel) without_kernel.insert(graph.op(node).name());
    if (reason == NotFoldedReason::Failed && notes.size() < kMostFailuresNamed) {
      notes.push_back(fmt::format("{} is not folded, because {}", label_of(node, graph),
                                  reason_for(node, plan)));
    }
  }
  if (!without_kernel.empty()) {
    notes.push_back(
        fmt::format("not folded for want of a kernel: {}", fmt::join(without_kernel, ", ")));
  }
  return notes;
}

std::string why_not_folded(Rewriter& rewriter, const FoldSettings& settings, NodeId node,
                           FallbackEvaluator* fallback) {
  Calculator calculator(settings.evaluator(rewriter.definitions()), fallback);
  LastBits last_bits(rewriter);
  FoldPlan plan(rewriter, whole_scope(rewriter.graph()), settings, calculator, last_bits);
  plan.settle(settings.small_bytes(rewriter.program(), rewriter.constants()));
  const std::vector<Branch> branches = decided_branches(plan.constants(), calculator, last_bits);
  const auto branch = std::ranges::find(branches, node, &Branch::cond);
  if (branch == branches.end()) return reason_for(node, plan);
  return StructuralEdit(rewriter).can_inline(node, branch->taken)
             ? ""
             : "the branch that it takes has other types than those recorded around it";
}

}  // namespace reknit::engine
