// Ops whose results are scalars, or nothing.

#include <algorithm>
#include <array>

#include "engine/ops/effects.h"
#include "engine/ops/infer/call.h"

namespace reknit::engine::inferring {
namespace {

void infer_sym_size(Call& call) {
  assume(call[0].is_tensor());
  const Type& self = call[0].type();
  require(self.rank() > 0);
  call.scalar(Type::Kind::Int, self.sizes[dim_of(call[1], self.rank())]);
}

void infer_sym_numel(Call& call) {
  assume(call[0].is_tensor());
  call.scalar(Type::Kind::Int, call[0].type().numel());
}

void infer_assertion(Call& call) {
  require(!refuted(assertion_holds(call.op(), call.arguments())));
}

/// Strides that cannot be proved right must not pass for right, since a rewrite may change them.
void infer_metadata_assertion(Call& call) {
  if (call[2].is_none()) return infer_assertion(call);
  require(assertion_holds(call.op(), call.arguments()));
}

Size negated(Size a, Size /*unused*/) { return -a; }
Size unchanged(Size a, Size /*unused*/) { return a; }
Size plus(Size a, Size b) { return a + b; }
Size minus(Size a, Size b) { return a - b; }
Size times(Size a, Size b) { return a * b; }

template <Size (*Compute)(Size, Size)>
void infer_arithmetic(Call& call) {
  call.scalar(Type::Kind::Int, Compute(call.size(0), call.size(call.arguments().size() - 1)));
}

/// The expression in an integer, or in a symbolic scalar of any kind.
Size expression_in(const Datum& datum, Type::Kind kind) {
  if (kind == Type::Kind::Int) return known(datum.to_size());
  assume(datum.is_value() && datum.type().kind == kind);
  return datum.type().scalar;
}

/// A Python operator as the function that sympy has for it.
struct SympyFunction {
  std::string_view base;
  std::string_view function;
  Type::Kind operands;
  Type::Kind result;
};

void infer_sympy_function(Call& call) {
  using enum Type::Kind;
  static constexpr std::array<SympyFunction, 14> kFunctions{{
      {"eq", "Equality", Int, Bool},
      {"ne", "Unequality", Int, Bool},
      {"lt", "StrictLessThan", Int, Bool},
      {"le", "LessThan", Int, Bool},
      {"gt", "StrictGreaterThan", Int, Bool},
      {"ge", "GreaterThan", Int, Bool},
      {"and_", "And", Bool, Bool},
      {"or_", "Or", Bool, Bool},
      {"sym_not", "Not", Bool, Bool},
      {"truediv", "IntTrueDiv", Int, Float},
      {"sym_float", "ToFloat", Int, Float},
      {"sym_int", "TruncToInt", Float, Int},
      {"trunc", "TruncToInt", Float, Int},
      {"pow", "PowByNatural", Int, Int},
  }};
  const SympyFunction& entry = *std::ranges::find(kFunctions, call.op().base, &SympyFunction::base);
  Sizes operands;
  for (const Datum& argument : call.arguments()) {
    operands.push_back(expression_in(argument, entry.operands));
  }
  assume(entry.base != "pow" || proved(at_most(0, operands.back())));
  call.scalar(entry.result, call.types().symbols().apply(entry.function, shape_of(operands)));
}

constexpr std::array kScalarFunctions{
    ShapeFunction{"sym_size.int", infer_sym_size, LayoutNeed::Nothing},
    ShapeFunction{"sym_numel", infer_sym_numel, LayoutNeed::Nothing},
    ShapeFunction{"_assert_async _assert_scalar sym_constrain_range sym_constrain_range_for_size",
                  infer_assertion, LayoutNeed::Nothing},
    ShapeFunction{"_assert_tensor_metadata", infer_metadata_assertion},
    ShapeFunction{"_local_scalar_dense is_nonzero item", nullptr, LayoutNeed::Nothing},
};

constexpr std::array kOperatorFunctions{
    ShapeFunction{"add", infer_arithmetic<plus>},
    ShapeFunction{"sub", infer_arithmetic<minus>},
    ShapeFunction{"mul", infer_arithmetic<times>},
    ShapeFunction{"floordiv", infer_arithmetic<floor_divide>},
    ShapeFunction{"mod", infer_arithmetic<modulo>},
    ShapeFunction{"neg", infer_arithmetic<negated>},
    ShapeFunction{"pos", infer_arithmetic<unchanged>},
    ShapeFunction{"sym_max", infer_arithmetic<maximum>},
    ShapeFunction{"sym_min", infer_arithmetic<minimum>},
    ShapeFunction{"and_ eq ge gt le lt ne or_ pow sym_float sym_int sym_not truediv trunc",
                  infer_sympy_function},
};

}  // namespace

std::span<const ShapeFunction> scalar_functions() { return kScalarFunctions; }
std::span<const ShapeFunction> operator_functions() { return kOperatorFunctions; }

}  // namespace reknit::engine::inferring
