// Ops whose results are scalars, or nothing.

#include <algorithm>
#include <array>

#include "engine/ops/effects.h"
#include "engine/ops/infer/call.h"

namespace reknit::engine::inferring {
namespace {

void infer_sym_size(Call& call) {
  assume(call[0].is_tensor(), "the operand is a tensor");
  const Type& self = call[0].type();
  require(self.rank() > 0);
  call.scalar(Type::Kind::Int, self.sizes[dim_of(call[1], self.rank())]);
}

void infer_sym_numel(Call& call) {
  assume(call[0].is_tensor(), "the operand is a tensor");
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
  if (kind == Type::Kind::Int) return known(datum.to_size(), "the operands are integers");
  assume(datum.is_value() && datum.type().kind == kind,
         "the operands are symbolic scalars of one kind");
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
  assume(entry.base != "pow" || proved(at_most(0, operands.back())),
         "the exponent is not negative");
  call.scalar(entry.result, call.types().symbols().apply(entry.function, shape_of(operands)));
}

}  // namespace

std::span<const OpRecord> scalar_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"sym_size", Role::Dim, ReadsNoData},
      OpRecord{"sym_size.int", infer_sym_size, LayoutNeed::Nothing},
      OpRecord{"sym_numel", infer_sym_numel, LayoutNeed::Nothing, ReadsNoData},
      OpRecord{"_assert_async _assert_scalar", infer_assertion, LayoutNeed::Nothing,
               Check::Condition},
      OpRecord{"sym_constrain_range", infer_assertion, LayoutNeed::Nothing, Check::Range},
      OpRecord{"sym_constrain_range_for_size", infer_assertion, LayoutNeed::Nothing,
               Check::SizeRange},
      OpRecord{"_assert_tensor_metadata", infer_metadata_assertion, Check::Metadata, ReadsNoData},
      OpRecord{"_local_scalar_dense is_nonzero item", LayoutNeed::Nothing},
      OpRecord{"operator::add", infer_arithmetic<plus>, Commutative},
      OpRecord{"operator::sub", infer_arithmetic<minus>},
      OpRecord{"operator::mul", infer_arithmetic<times>, Commutative},
      OpRecord{"operator::floordiv", infer_arithmetic<floor_divide>},
      OpRecord{"operator::mod", infer_arithmetic<modulo>},
      OpRecord{"operator::neg", infer_arithmetic<negated>},
      OpRecord{"operator::pos", infer_arithmetic<unchanged>},
      OpRecord{"operator::sym_max", infer_arithmetic<maximum>},
      OpRecord{"operator::sym_min", infer_arithmetic<minimum>},
      OpRecord{"operator::and_ operator::eq operator::ne operator::or_", infer_sympy_function,
               Commutative},
      OpRecord{
          "operator::ge operator::gt operator::le operator::lt operator::pow operator::sym_float "
          "operator::sym_int operator::sym_not operator::truediv operator::trunc",
          infer_sympy_function},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
