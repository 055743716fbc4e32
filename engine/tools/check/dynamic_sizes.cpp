#include <algorithm>
#include <limits>
#include <string>

#include "engine/graph/clone.h"
#include "engine/tools/check/generator.h"
#include "engine/tools/check/hints.h"
#include "engine/types/shapes.h"

namespace reknit::engine::check {
namespace {

/// Export takes every dynamic size to be at least this.
constexpr std::int64_t kLeastDynamicSize = 2;

class DynamicCopy {
 public:
  DynamicCopy(const Program& original, Choices& choices)
      : original_(original), choices_(choices), graph_(program_->graph), types_(program_->types) {}

  std::unique_ptr<Program> make() && {
    const Graph& source = original_.graph;
    for (const ValueId input : source.block(Graph::kMain).inputs) {
      const bool is_state = original_.state_of(input) != nullptr;
      cloner_.clone_input(input, Graph::kMain,
                          is_state ? nullptr : dynamic_type(source.type(input)));
    }
    for (const NodeId node : source.nodes(Graph::kMain)) {
      if (source.is_call(node) && !copy_call(node)) return nullptr;
    }
    graph_.set_outputs(Graph::kMain, cloner_.copies_of(source.outputs(Graph::kMain)));
    cloner_.copy_attributes(original_, *program_);
    program_->signature.outputs = original_.signature.outputs;
    return has_dynamic_input(graph_) ? std::move(program_) : nullptr;
  }

 private:
  /// Each is asked once for a number, so that what is equal in the original tends to stay equal.
  enum Question : std::uint8_t { Range, Ruler, OfIndex, OfBound, OfSize, FirstDimension };

  Choices::Topic about(std::int64_t number, std::size_t question) {
    return {choices_, {&kLeastDynamicSize, static_cast<std::size_t>(number)}, question};
  }

  Size symbol(const std::string& name, std::int64_t example) {
    if (const std::optional<Size> known = types_.symbols().find(name)) return *known;
    const Choices::Topic topic = about(example, Range);
    const std::int64_t least = choices_.pick(2) == 0 ? example : kLeastDynamicSize;
    return types_.symbols().declare({.name = name, .min = least, .hint = example});
  }

  const Type* dynamic_type(Type type) {
    const std::optional<Dims> order = dense_order(type);
    if (!order || type.numel() == 0) return types_.intern(type);
    Sizes sizes;
    for (const Size size : type.sizes) {
      const auto earlier = std::ranges::count(type.sizes.first(sizes.size()), size);
      const Choices::Topic topic =
          about(size.value(), FirstDimension + static_cast<std::size_t>(earlier));
      const bool varies = size.value() >= kLeastDynamicSize && choices_.pick(2) == 1;
      sizes.push_back(varies ? symbol("s" + std::to_string(size.value()), size.value()) : size);
    }
    const Sizes strides = dense_strides(shape_of(sizes), {order->data(), order->size()});
    type.sizes = shape_of(sizes);
    type.strides = shape_of(strides);
    return types_.intern(type);
  }

  /// As the length of an input that serves only for that, give or take a constant.
  Datum computed(std::int64_t number) {
    if (ruler_.is_none()) {
      const Choices::Topic topic = about(0, Ruler);
      const Size length = symbol("n", kLeastDynamicSize + choices_.among({0, 1}));
      const Datum input =
          graph_.add_input(Graph::kMain, types_.contiguous(DType::Float32, {&length, 1}));
      graph_.set_name(input.id(), "ruler");
      ruler_ = builder_.call("aten.sym_size.int", {input, Datum::integer(0)});
    }
    const std::int64_t excess = number - at_hint(ruler_.type().scalar);
    return excess == 0 ? ruler_ : builder_.call("operator.add", {ruler_, Datum::integer(excess)});
  }

  /// As a dynamic size of `tensor`, or else as a multiple of one.
  Datum measured(std::int64_t number, const Datum& tensor) {
    const Shape sizes = tensor.type().sizes;
    std::size_t best = sizes.size();
    std::int64_t greatest = 0;
    for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
      const std::int64_t size = sizes[dim].is_static() ? 0 : at_hint(sizes[dim]);
      if (size <= greatest || size > number || number % size != 0) continue;
      best = dim;
      greatest = size;
    }
    if (greatest == 0) return Datum::integer(number);
    const Datum size = builder_.call("aten.sym_size.int",
                                     {tensor, Datum::integer(static_cast<std::int64_t>(best))});
    return greatest == number
               ? size
               : builder_.call("operator.mul", {size, Datum::integer(number / greatest)});
  }

  /// Another way to write an integer among `arguments`. A position may count from the end.
  Datum respelled(const Datum& item, Parameter::Role role, const Op& op, Arguments arguments) {
    constexpr std::int64_t kGreatest = 1 << 20;
    if (!item.is(Datum::Kind::Int) || item.as_int() < 0 || item.as_int() > kGreatest) return item;
    std::int64_t number = item.as_int();
    const Datum& self = arguments.front();
    const bool is_bound = role == Parameter::Role::Start || role == Parameter::Role::End;
    const bool is_position = is_bound || role == Parameter::Role::Index;
    const Question of_position = is_bound ? OfBound : OfIndex;
    const Choices::Topic topic = about(number, is_position ? of_position : OfSize);
    const bool is_relative = choices_.pick(2) == 1;
    const bool is_computed = choices_.pick(is_bound ? 6 : 3) == 2;
    if (is_relative && self.is_tensor() && !is_position) return measured(number, self);

    const std::optional<std::size_t> dim_at = op.position_of("dim");
    if (is_relative && self.is_tensor() && dim_at) {
      const Shape sizes = self.type().sizes;
      const std::optional<std::size_t> dim = wrap_dim(arguments[*dim_at], sizes.size());
      const std::int64_t extent = dim && !sizes.empty() ? at_hint(sizes[*dim]) : 0;
      if (role == Parameter::Role::End && number == extent)
        return Datum::integer(std::numeric_limits<std::int64_t>::max());
      if (number < extent) number -= extent;
    }
    return is_computed ? computed(number) : Datum::integer(number);
  }

  void respell(const Op& op, std::span<Datum> arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Parameter& parameter = op.parameters[i];
      const bool is_default = parameter.default_value == arguments[i];
      if (!parameter.type.symbolic || is_default) continue;
      const bool is_list = arguments[i].is_list();
      const std::span<Datum> items =
          is_list ? arena_.copy(arguments[i].items()) : arguments.subspan(i, 1);
      for (Datum& item : items) item = respelled(item, parameter.role, op, arguments);
      if (is_list) arguments[i] = Datum::list(items);
    }
  }

  bool copy_call(NodeId node) {
    const Op& op = original_.graph.op(node);
    const Arguments old_results = original_.graph.results(node);
    const std::span<Datum> arguments = cloner_.copies_of(original_.graph.arguments(node));
    respell(op, arguments);
    std::vector<const Type*> types;
    const Inference inference = infer(op, arguments, types_, types);
    if (inference == Inference::Invalid) return false;
    if (inference == Inference::Unknown) {
      // The old types hold at the hints, which is where the graph is run.
      types.clear();
      for (const Datum& result : old_results) {
        if (!result.type().is_static() || !result.type().scalar.is_static()) return false;
        types.push_back(types_.intern(result.type()));
      }
    }
    if (types.size() != old_results.size()) return false;
    cloner_.clone(node, arguments, types);
    return true;
  }

  const Program& original_;
  Choices& choices_;
  std::unique_ptr<Program> program_ = std::make_unique<Program>();
  Graph& graph_;
  Types& types_;
  GraphBuilder builder_{graph_, types_};
  Cloner cloner_{original_.graph, builder_};
  Datum ruler_;
  Arena arena_;
};

}  // namespace

std::unique_ptr<Program> with_dynamic_sizes(const Program& original, Choices& choices) {
  return DynamicCopy(original, choices).make();
}

}  // namespace reknit::engine::check
