#include "engine/rewrite/firing.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace reknit::engine {
namespace {

std::string type_or_text(const Datum& datum) {
  if (datum.is_list()) return fmt::format("a list of {}", datum.items().size());
  return datum.is_value() ? describe(datum.type()) : to_string(datum);
}

struct Wording {
  std::string_view summary;
  std::string_view sentence;  // With the fields that `describe` fills in.
};

Wording wording(Decline::Reason reason) {
  using enum Decline::Reason;
  switch (reason) {
    case None: return {"none", "it was not declined"};
    case NoChange: return {"no change", "the result equals the match"};
    case NoAnswer: return {"no value", "an expression of the rewrite has no value here"};
    case OutOfFuel: return {"out of fuel", "the fuel is used up"};
    case Once: return {"once", "the rule is `@once`, and has made or matched {node} already"};
    case Invalid: return {"invalid call", "PyTorch would raise on the new call of `{op}`"};
    case NoInference: return {"no inference", "the type of the new `{op}` cannot be inferred"};
    case NotCore:
      return {"not in core ATen",
              "`{op}` is not in core ATen, which this program keeps to unless the rule is "
              "`@leaves_core`"};
    case NewEffect: return {"new effect", "the new `{op}` would have an effect"};
    case Autocast:
      return {"autocast", "the new `{op}` would run under autocast, in a dtype of its choice"};
    case NoSize: return {"no value for a size", "no value here gives the size {new} to `{op}`"};
    case ConstantInLoop:
      return {"constant in a loop", "a new constant cannot be passed into this subgraph"};
    case NotAValue:
    case Type: return {"another type", "the replacement is {new}, where {old} is needed"};
    case ReplacedTwice:
      return {"replaced twice",
              "one value would be replaced twice, or by a value that is itself replaced"};
    case RankVaries:
      return {"rank varies", "the rank of the `{op}` depends on whether a dynamic size is 1"};
    case UnknownStrides:
      return {"unknown strides",
              "`{op}` depends on strides that are not known, as an input's are not"};
    case Rounds:
      return {"rounds integers",
              "the new `{op}` would round integers to a dtype that the match never has"};
    case DimOrder: return {"dim order", "the new `{op}` would get an operand in another dim order"};
    case Unfoldable: return {"would not fold", "`fold` would leave the new `{op}` for run time"};
    case WeightOverflows:
      return {"weight overflows",
              "the weight that `{op}` makes would overflow or be NaN in its dtype"};
    case WeightUnderflows:
      return {"weight underflows", "the weight that `{op}` makes would underflow in its dtype"};
    case InputCheck: return {"checks an input", "{node} checks an input, which nothing else does"};
    case Converts:
      return {"may convert", "{node} converts its operand if a dtype is not as recorded"};
    case OtherDtype:
      return {"autocast", "{node} is recorded with another dtype than it gives outside autocast"};
    case Closed: return {"lowered", "{node} has a tag of a lowering in another set of this phase"};
    case TagsDiffer:
      return {"tags differ", "the tags of {node} would be lost, or spread to other calls"};
    case Quantized: return {"quantized", "back ends match {node} together with its neighbours"};
    case Identity:
      return {"tensor identity",
              "{node} may get a hook or a gradient of its own, as that very tensor"};
    case Effect:
      return {"has an effect", "{node} has an effect, so it can be neither dropped nor merged"};
    case AssertNotProved: return {"assert not proved", "{node} cannot be proved to hold"};
    case WriteIsSeen: return {"write is seen", "what {node} writes can be seen outside the match"};
    case ReadBeforeFill:
      return {"read before it is filled",
              "{node} reads the buffer before the matched call fills it"};
    case Order: return {"order", "{node} needs the result before the replacement's operands exist"};
    case ReadCrossesWrite:
      return {"read crosses a write",
              "a read would move across {node}, which writes to its storage"};
    case WrittenLater: return {"written later", "{node} writes to this storage later"};
    case StorageObserved:
      return {"storage is observed", "an op such as `as_strided` depends on the storage of {node}"};
    case Reshaped:
      return {"reshaped in place", "the sizes of an operand of {node} are changed in place"};
    case OperandAlias: return {"operands would alias", "operands of `{base}` would share memory"};
    case OutputAlias:
      return {"output would alias",
              "an output that comes from {node} would share other memory than it did"};
    case Layout: return {"strides are needed", "{node} needs the strides that it has now"};
    case UserUntyped:
      return {"user cannot be retyped",
              "{node} would get another type, and its own cannot be inferred"};
    case Saved:
      return {"saved for backward",
              "{node} may be written to, and would be saved for the backward pass"};
    case MultiView:
      return {"one of several views",
              "{node} would be one of several views, whose memory autograd forbids writing to"};
    case LazyBit:
      return {"conjugate or negative bit", "the conjugate or negative bit of {node} might change"};
    case CopiesMore: return {"copies more", "it would copy {new} bytes in place of {old}"};
  }
  return {};
}

}  // namespace

bool Decline::is_local() const {
  using enum Reason;
  constexpr std::array kLocal = {Once,       ConstantInLoop, NoAnswer,   Invalid,        NotCore,
                                 NewEffect,  Autocast,       RankVaries, NotAValue,      Type,
                                 InputCheck, Converts,       OtherDtype, AssertNotProved};
  return std::ranges::count(kLocal, reason) != 0;
}

std::string_view summary_of(Decline::Reason reason) { return wording(reason).summary; }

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
  if (decline.reason == Decline::Reason::Invalid && op != nullptr && op->is(Trait::Literal))
    return "the data of a new `tensor` is ragged, or does not fit its dtype";
  return fmt::format(fmt::runtime(wording(decline.reason).sentence),
                     arg("op", op != nullptr ? op->name() : ""),
                     arg("base", op != nullptr ? op->base : ""),
                     arg("node", decline.node ? label_of(decline.node, graph) : ""),
                     arg("old", type_or_text(decline.old_value)),
                     arg("new", type_or_text(decline.new_value))) +
         (decline.cause.empty() ? "" : ": " + std::string(decline.cause)) +
         (decline.repair_costs_more ? ", and a copy would cost more than the firing saves" : "");
}

}  // namespace reknit::engine
