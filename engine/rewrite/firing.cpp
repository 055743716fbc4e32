#include "engine/rewrite/firing.h"

#include <fmt/core.h>

#include "engine/rewrite/gate/layout_check.h"

namespace reknit::engine {
namespace {

std::string type_or_text(const Datum& datum) {
  if (datum.is_list()) return fmt::format("a list of {}", datum.items().size());
  return datum.is_value() ? describe(datum.type()) : to_string(datum);
}

std::string cause(const Decline& decline, const Graph& graph) {
  const std::string op = decline.op != nullptr ? decline.op->name() : "";
  const std::string node = decline.node ? label_of(decline.node, graph) : "";
  using enum Decline::Reason;
  switch (decline.reason) {
    case None: return "it was not declined";
    case NoChange: return "the result equals the match";
    case NoAnswer: return "an expression of the rewrite has no value here";
    case OutOfFuel: return "the fuel is used up";
    case Invalid: return fmt::format("PyTorch would raise on the new call of `{}`", op);
    case NoInference: return fmt::format("the type of the new `{}` cannot be inferred", op);
    case NotCore: return fmt::format("`{}` is not in core ATen, which this program keeps to", op);
    case NewEffect: return fmt::format("the new `{}` would have an effect", op);
    case Autocast:
      return fmt::format("the new `{}` would run under autocast, in a dtype of its choice", op);
    case NoSize:
      return fmt::format("no value here gives the size {} to `{}`", to_string(decline.new_value),
                         op);
    case NotAValue:
    case Type:
      return fmt::format("the replacement is {}, where {} is needed",
                         type_or_text(decline.new_value), type_or_text(decline.old_value));
    case ReplacedTwice:
      return "one value would be replaced twice, or by a value that is itself replaced";
    case RankVaries:
      return fmt::format("the rank of the `{}` depends on whether a dynamic size is 1", op);
    case UnknownStrides:
      return fmt::format("`{}` depends on strides that are not known, as an input's are not", op);
    case Rounds:
      return fmt::format("the new `{}` would round integers to a dtype that the match never has",
                         op);
    case DimOrder: return fmt::format("the new `{}` would get an operand in another dim order", op);
    case Unfoldable: return fmt::format("`fold` would leave the new `{}` for run time", op);
    case WeightOverflows:
      return fmt::format("the weight that `{}` makes would overflow or be NaN in its dtype", op);
    case WeightUnderflows:
      return fmt::format("the weight that `{}` makes would underflow in its dtype", op);
    case InputCheck: return fmt::format("{} checks an input, which nothing else does", node);
    case Converts:
      return fmt::format("{} converts its operand if a dtype is not as recorded", node);
    case OtherDtype:
      return fmt::format("{} is recorded with another dtype than it gives outside autocast", node);
    case Closed: return fmt::format("{} has a tag of a lowering in another set", node);
    case TagsDiffer:
      return fmt::format("the tags of {} would be lost, or spread to other calls", node);
    case Quantized: return fmt::format("back ends match {} together with its neighbours", node);
    case Identity:
      return fmt::format("{} may get a hook or a gradient of its own, as that very tensor", node);
    case Effect:
      return fmt::format("{} has an effect, so it can be neither dropped nor merged", node);
    case AssertNotProved: return fmt::format("{} cannot be proved to hold", node);
    case WriteIsSeen: return fmt::format("what {} writes can be seen outside the match", node);
    case Order:
      return fmt::format("{} needs the result before the replacement's operands exist", node);
    case ReadCrossesWrite:
      return fmt::format("a read would move across {}, which writes to its storage", node);
    case WrittenLater: return fmt::format("{} writes to this storage later", node);
    case StorageObserved:
      return fmt::format("an op such as `as_strided` depends on the storage of {}", node);
    case Reshaped: return fmt::format("the sizes of an operand of {} are changed in place", node);
    case OperandAlias: return fmt::format("operands of `{}` would share memory", decline.op->base);
    case OutputAlias:
      return fmt::format("an output that comes from {} would share other memory than it did", node);
    case Layout: return fmt::format("{} needs the strides that it has now", node);
    case LayoutReach:
      return fmt::format("its strides would change those of more than {} calls, up to {}",
                         LayoutCheck::kMostNodesRetyped, node);
    case Saved:
      return fmt::format("{} may be written to, and would be saved for the backward pass", node);
    case MultiView:
      return fmt::format(
          "{} would be one of several views, whose memory autograd forbids writing to", node);
    case LazyBit: return fmt::format("the conjugate or negative bit of {} might change", node);
    case CopiesMore:
      return fmt::format("it would copy {} bytes in place of {}", to_string(decline.new_value),
                         to_string(decline.old_value));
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
  return cause(decline, graph) +
         (decline.repair_costs_more ? ", and a copy would cost more than the firing saves" : "");
}

}  // namespace reknit::engine
