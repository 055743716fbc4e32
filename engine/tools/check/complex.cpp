#include "engine/tools/check/complex.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "engine/graph/graph_builder.h"
#include "engine/interpret/arithmetic.h"
#include "engine/ops/effects.h"
#include "engine/ops/op_table.h"
#include "engine/types/shapes.h"

namespace reknit::engine::check {
namespace {

bool is_complex(const Datum& datum) {
  return datum.is_tensor() && category(datum.type().dtype) == Category::Complex;
}

bool touches_complex(const Graph& graph, NodeId node) {
  return std::ranges::any_of(graph.results(node), is_complex) ||
         std::ranges::any_of(graph.operands(node), is_complex, &Use::value);
}

bool is_arithmetic(const Op& op, Arguments arguments) {
  if (op.arithmetic == Arithmetic::None || op.is(Trait::Mutating)) return false;
  if (op.is(Trait::Sums)) return arguments.size() == 3 && arguments[2].is_number();
  return arguments.size() < 3 || arguments[2].is_none();  // A third one of `div` is how to round.
}

/// One answer holds for all calls, so that a rule is not refuted for changing an operand's size.
bool fills_vector_loop(const Graph& graph) {
  constexpr std::int64_t kElementsInOneTurn = 16;
  return std::ranges::any_of(graph.block(Graph::kMain).inputs, [&](ValueId input) {
    if (!is_complex(graph.value(input))) return false;
    const Size count = graph.type(input).numel();
    return count.is_static() && count.value() >= kElementsInOneTurn;
  });
}

/// Whether the call does to a complex tensor what it would do to each of its parts.
bool moves_parts_alike(const Graph& graph, NodeId node) {
  const Op& op = graph.op(node);
  const Arguments arguments = graph.arguments(node);
  const bool fills = std::ranges::any_of(op.parameters, [](const Parameter& parameter) {
    return parameter.type.base == SchemaType::Base::Scalar;
  });
  if (op.is(Trait::LazyView) || fills || op.is(Trait::SeesStorage) || graph.results(node).empty())
    return false;
  const auto is_alike = [&](const Datum& value) {
    return !value.is_tensor() || value.type().dtype == graph.result(node).type().dtype;
  };
  return (aliasing(op, arguments) == Aliasing::View || proved(copies(op, arguments))) &&
         std::ranges::all_of(graph.operands(node), is_alike, &Use::value);
}

/// The steps are those of PyTorch's CPU kernels, since they decide where NaN and -0.0 turn up. A
/// real operand gets an imaginary zero, which is then multiplied like any other number.
class Splitter {
 public:
  explicit Splitter(Program& program)
      : graph_(program.graph), types_(program.types), builder_(graph_, types_, {}) {}

  NodeId split(Side& side) {
    const auto writes = [&](NodeId node) { return graph_.op(node).is(Trait::Mutating); };
    const bool has_writes = std::ranges::any_of(side.nodes, writes);
    for (const NodeId node : side.nodes) {
      if (!touches_complex(graph_, node)) {
        side_.nodes.push_back(node);
      } else if (has_writes || !split_call(node) || failed_) {
        return node;
      }
    }
    for (const ValueId id : side.values) {
      const Datum value = graph_.value(id);
      const Datum whole = is_complex(value) ? joined(value) : value;
      if (failed_) return graph_.producer(id);
      side_.values.push_back(whole.id());
    }
    side = std::move(side_);
    return {};
  }

 private:
  struct Parts {
    Datum real;
    Datum imaginary;
  };

  Datum call(std::string_view name, std::initializer_list<Datum> arguments) {
    const Datum result = builder_.call(name, arguments);
    failed_ = failed_ || !result.is_bound();
    if (!failed_) side_.nodes.push_back(builder_.nodes().back());
    return result;
  }
  Datum plus(const Datum& a, const Datum& b) { return call("aten.add.Tensor", {a, b}); }
  Datum minus(const Datum& a, const Datum& b) { return call("aten.sub.Tensor", {a, b}); }
  Datum times(const Datum& a, const Datum& b) { return call("aten.mul.Tensor", {a, b}); }
  Datum over(const Datum& a, const Datum& b) { return call("aten.div.Tensor", {a, b}); }
  Datum either(const Datum& condition, const Datum& a, const Datum& b) {
    return call("aten.where.self", {condition, a, b});
  }

  /// A value that has no parts yet is an input.
  Parts parts_of(const Datum& value) {
    if (const auto known = parts_.find(value.id()); known != parts_.end()) return known->second;
    Sizes sizes = copy_of(value.type().sizes);
    sizes.emplace_back(2);
    const Type* type =
        types_.contiguous(part_dtype(value.type().dtype), shape_of(sizes), value.type().device);
    const Datum pairs = graph_.result(
        graph_.stage(builtin_op("aten.view_as_real.default"), {&value, 1}, {&type, 1}));
    side_.stand_ins.push_back({value.id(), pairs.id()});
    const auto part = [&](int index) {
      return call("aten.select.int", {pairs, Datum::integer(-1), Datum::integer(index)});
    };
    return parts_[value.id()] = {part(0), part(1)};
  }

  Datum joined(const Datum& value) {
    const auto [real, imaginary] = parts_of(value);
    const std::array both{real, imaginary};
    return call("aten.stack.default", {Datum::list(both), Datum::integer(-1)});
  }

  /// Any operand of arithmetic, with parts of this dtype.
  Parts promoted(const Datum& operand, DType dtype) {
    const auto cast = [&](const Datum& part) {
      return call("aten._to_copy.default", {part, Datum::of(dtype)});
    };
    if (is_complex(operand)) {
      const auto [real, imaginary] = parts_of(operand);
      return {cast(real), cast(imaginary)};
    }
    const Datum real = operand.is_tensor()
                           ? cast(operand)
                           : call("aten.scalar_tensor.default", {operand, Datum::of(dtype)});
    return {real, call("aten.zeros_like.default", {real})};
  }

  /// The vector loop subtracts from zero, so it never gives -0.0.
  Datum negated(const Datum& part) {
    if (!fills_vector_loop(graph_)) return call("aten.neg.default", {part});
    return minus(call("aten.zeros_like.default", {part}), part);
  }

  Parts product(const Parts& x, const Parts& y) {
    return {minus(times(x.real, y.real), times(x.imaginary, y.imaginary)),
            plus(times(x.real, y.imaginary), times(x.imaginary, y.real))};
  }

  /// Smith's method, which scales by the greater part of the divisor.
  Parts quotient(const Parts& x, const Parts& y) {
    const Datum width = call("aten.abs.default", {y.real});
    const Datum height = call("aten.abs.default", {y.imaginary});
    const Datum is_wide = call("aten.ge.Tensor", {width, height});
    const Datum greater = either(is_wide, y.real, y.imaginary);
    const Datum lesser = either(is_wide, y.imaginary, y.real);
    const Datum ratio = over(lesser, greater);
    const Datum scale = call("aten.reciprocal.default", {plus(greater, times(lesser, ratio))});
    const Parts scaled{times(x.real, ratio), times(x.imaginary, ratio)};
    const Parts wide{plus(x.real, scaled.imaginary), minus(x.imaginary, scaled.real)};
    const Parts tall{plus(scaled.real, x.imaginary), minus(scaled.imaginary, x.real)};
    const Datum by_zero = call("aten.eq.Scalar", {plus(width, height), Datum::integer(0)});
    const auto part = [&](Datum Parts::* which) {
      const Datum usual = times(either(is_wide, wide.*which, tall.*which), scale);
      return either(by_zero, over(x.*which, width), usual);
    };
    return {part(&Parts::real), part(&Parts::imaginary)};
  }

  /// `sub` is an `add` with the opposite `alpha`, and even an `alpha` of 1 is multiplied.
  Parts sum(const Parts& x, const Parts& y, Datum alpha, bool subtracts, DType dtype) {
    if (subtracts) alpha = negate(alpha);
    const Parts term = product(promoted(alpha, dtype), y);
    return {plus(x.real, term.real), plus(x.imaginary, term.imaginary)};
  }

  Parts arithmetic(const Op& op, Arguments arguments, DType dtype) {
    if (op.arithmetic == Arithmetic::Negate) {
      const auto [real, imaginary] = parts_of(arguments[0]);
      return {negated(real), negated(imaginary)};
    }
    const Parts x = promoted(arguments[0], dtype);
    const Parts y = promoted(arguments[1], dtype);
    if (op.arithmetic == Arithmetic::Multiply) return product(x, y);
    return op.arithmetic == Arithmetic::Divide
               ? quotient(x, y)
               : sum(x, y, arguments[2], op.arithmetic == Arithmetic::Subtract, dtype);
  }

  void move_part(NodeId node, Datum Parts::* which) {
    const Arguments results = graph_.results(node);
    std::vector<const Type*> types;
    for (const Datum& result : results) {
      Type type = result.type();
      type.dtype = part_dtype(type.dtype);
      types.push_back(types_.intern(type));
    }
    const Arguments arguments = map_leaves(graph_.arguments(node), arena_, [&](const Datum& leaf) {
      return is_complex(leaf) ? parts_of(leaf).*which : leaf;
    });
    if (failed_) return;
    side_.nodes.push_back(graph_.stage(graph_.op(node), arguments, types));
    for (std::size_t i = 0; i < results.size(); ++i)
      parts_[results[i].id()].*which = graph_.results(side_.nodes.back())[i];
  }

  bool split_call(NodeId node) {
    const Arguments results = graph_.results(node);
    if (results.empty() || !is_complex(results[0]) || results[0].type().dtype == DType::Complex32)
      return false;
    if (moves_parts_alike(graph_, node)) {
      move_part(node, &Parts::real);
      move_part(node, &Parts::imaginary);
      return true;
    }
    const Op& op = graph_.op(node);
    if (!is_arithmetic(op, graph_.arguments(node))) return false;
    parts_[results[0].id()] =
        arithmetic(op, graph_.arguments(node), part_dtype(results[0].type().dtype));
    return true;
  }

  Graph& graph_;
  Types& types_;
  GraphBuilder builder_;
  Side side_;
  std::unordered_map<ValueId, Parts> parts_;
  Arena arena_;
  bool failed_ = false;  // A staged call had no known type.
};

}  // namespace

const Type* complex_result(const Op& op, Arguments arguments, Types& types) {
  if (std::ranges::none_of(arguments, is_complex) || !is_arithmetic(op, arguments)) return nullptr;
  // Complex dtypes promote as their parts do.
  std::vector<Datum> reals(arguments.begin(), arguments.end());
  for (Datum& argument : reals) {
    if (!is_complex(argument)) continue;
    Type part = argument.type();
    part.dtype = part_dtype(part.dtype);
    argument = Datum::value(argument.id(), types.intern(part));
  }
  std::vector<const Type*> results;
  if (infer(op, reals, types, results) != Inference::Known) return nullptr;
  Type type = *results.front();
  if (type.dtype != DType::Float32 && type.dtype != DType::Float64) return nullptr;
  type.dtype = type.dtype == DType::Float32 ? DType::Complex64 : DType::Complex128;
  return types.intern(type);
}

bool has_complex_input(const Graph& graph) {
  return std::ranges::any_of(graph.block(Graph::kMain).inputs,
                             [&](ValueId input) { return is_complex(graph.value(input)); });
}

NodeId split_complex(Program& program, Side& side) {
  const Graph& graph = program.graph;
  const bool has_complex =
      std::ranges::any_of(side.nodes, [&](NodeId node) { return touches_complex(graph, node); }) ||
      std::ranges::any_of(side.values, [&](ValueId id) { return is_complex(graph.value(id)); });
  return has_complex ? Splitter(program).split(side) : NodeId();
}

}  // namespace reknit::engine::check
