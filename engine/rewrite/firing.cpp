#include "engine/rewrite/firing.h"

#include <fmt/core.h>

#include "engine/rewrite/gate/layout_check.h"

namespace reknit::engine {
namespace {

std::string type_or_text(const Datum& datum) {
  if (datum.is_list()) return fmt::format("a list of {}", datum.items().size());
  return datum.is_value() ? describe(datum.type()) : to_string(datum);
}

/// With the fields that `describe` fills in.
std::string_view wording(Decline::Reason reason) {
  using enum Decline::Reason;
  switch (reason) {
    case None: return "it was not declined";
    case NoChange: return "the result equals the match";
    case NoAnswer: return "an expression of the rewrite has no value here";
    case OutOfFuel: return "the fuel is used up";
    case Invalid: return "PyTorch would raise on the new call of `{op}`";
    case NoInference: return "the type of the new `{op}` cannot be inferred";
    case NotCore: return "`{op}` is not in core ATen, which this program keeps to";
    case NewEffect: return "the new `{op}` would have an effect";
    case Autocast: return "the new `{op}` would run under autocast, in a dtype of its choice";
    case NoSize: return "no value here gives the size {new} to `{op}`";
    case NotAValue:
    case Type: return "the replacement is {new}, where {old} is needed";
    case ReplacedTwice:
      return "one value would be replaced twice, or by a value that is itself replaced";
    case RankVaries: return "the rank of the `{op}` depends on whether a dynamic size is 1";
    case UnknownStrides:
      return "`{op}` depends on strides that are not known, as an input's are not";
    case Rounds: return "the new `{op}` would round integers to a dtype that the match never has";
    case DimOrder: return "the new `{op}` would get an operand in another dim order";
    case Unfoldable: return "`fold` would leave the new `{op}` for run time";
    case WeightOverflows:
      return "the weight that `{op}` makes would overflow or be NaN in its dtype";
    case WeightUnderflows: return "the weight that `{op}` makes would underflow in its dtype";
    case InputCheck: return "{node} checks an input, which nothing else does";
    case Converts: return "{node} converts its operand if a dtype is not as recorded";
    case OtherDtype: return "{node} is recorded with another dtype than it gives outside autocast";
    case Closed: return "{node} has a tag of a lowering in another set";
    case TagsDiffer: return "the tags of {node} would be lost, or spread to other calls";
    case Quantized: return "back ends match {node} together with its neighbours";
    case Identity: return "{node} may get a hook or a gradient of its own, as that very tensor";
    case Effect: return "{node} has an effect, so it can be neither dropped nor merged";
    case AssertNotProved: return "{node} cannot be proved to hold";
    case WriteIsSeen: return "what {node} writes can be seen outside the match";
    case Order: return "{node} needs the result before the replacement's operands exist";
    case ReadCrossesWrite: return "a read would move across {node}, which writes to its storage";
    case WrittenLater: return "{node} writes to this storage later";
    case StorageObserved: return "an op such as `as_strided` depends on the storage of {node}";
    case Reshaped: return "the sizes of an operand of {node} are changed in place";
    case OperandAlias: return "operands of `{base}` would share memory";
    case OutputAlias:
      return "an output that comes from {node} would share other memory than it did";
    case Layout: return "{node} needs the strides that it has now";
    case LayoutReach:
      return "its strides would change those of more than {reach} calls, up to {node}";
    case Saved: return "{node} may be written to, and would be saved for the backward pass";
    case MultiView:
      return "{node} would be one of several views, whose memory autograd forbids writing to";
    case LazyBit: return "the conjugate or negative bit of {node} might change";
    case CopiesMore: return "it would copy {new} bytes in place of {old}";
  }
  return {};
}

}  // namespace

std::string label_of(NodeId node, const Graph& graph) {
  const Arguments results = graph.results(node);
  if (!graph.is_call(node) && results.empty()) return "an output";
  const std::string_view name = results.size() == 1 ? graph.name(results.front().id()) : "";
  if (!name.empty()) return fmt::format("`{}`", name);
  return graph.is_call(node) ? fmt::format("a call of `{}`", graph.op(node).base) : "an input";
}

std::string describe(const Decline& decline, const Graph& graph) {
  using fmt::arg;
  const Op* op = decline.op;
  return fmt::format(fmt::runtime(wording(decline.reason)),
                     arg("op", op != nullptr ? op->name() : ""),
                     arg("base", op != nullptr ? op->base : ""),
                     arg("node", decline.node ? label_of(decline.node, graph) : ""),
                     arg("old", type_or_text(decline.old_value)),
                     arg("new", type_or_text(decline.new_value)),
                     arg("reach", LayoutCheck::kMostNodesRetyped)) +
         (decline.repair_costs_more ? ", and a copy would cost more than the firing saves" : "");
}

}  // namespace reknit::engine
