#include <cmath>
#include <limits>

#include "engine/eval/kernels/kernels.h"

// Pointwise arithmetic, comparisons and logic, with PyTorch's promotion and points of rounding.

namespace reknit::engine::eval {
namespace {

using enum Function;

bool is_floating(DType dtype) { return category(dtype) == Category::Floating; }
DType floating(DType dtype) { return is_floating(dtype) ? dtype : DType::Float32; }

/// Casts to a narrow dtype. Loading an operand does the same for the others.
Array promoted(const Array& operand, DType dtype) {
  return dtype == working_dtype(dtype) ? operand : cast(operand, dtype);
}

/// The first two arguments.
struct Pair {
  explicit Pair(const Call& call)
      : a(call.self()), b(call.array(call.arguments()[1])), dtype(common_dtype({&a, &b})) {}

  /// Products and quotients of halves do not round a second operand of one element.
  bool keeps_precision() const { return is_half(dtype) && b.numel() == 1; }
  Array scale() const { return keeps_precision() ? b : promoted(b, dtype); }

  void apply(Call& call, Function function) const {
    map_into(call.output(), function, dtype, promoted(a, dtype), promoted(b, dtype));
  }

  void require_divisor() const {
    require(dtype != DType::Bool, "it does not take bool");
    if (is_floating(dtype) || a.numel() == 0) return;
    const Array divisor = cast(b, dtype);
    require(b.is_number() ? item(divisor).as_int() != 0 : !any(equals(divisor, 0)),
            "integer division by zero");
  }

  Array a;
  Array b;
  DType dtype;
};

void unary(Call& call) {
  const Array self = call.self();
  require(self.dtype != DType::Bool || call.function() == Sign, "it does not take bool");
  map_into(call.output(), call.function(), self.dtype, self);
}

void real_unary(Call& call) {
  map_into(call.output(), call.function(), floating(call.self().dtype), call.self());
}

void reciprocal(Call& call) {
  map_into(call.output(), Divide, floating(call.self().dtype), 1, call.self());
}

void square(Call& call) {
  const DType dtype = call.dtype();
  const Array base = promoted(call.self(), dtype);
  map_into(call.output(), Multiply, dtype, base, base);
}

void binary(Call& call) { Pair(call).apply(call, call.function()); }

void swapped_binary(Call& call) {
  Pair pair(call);
  std::swap(pair.a, pair.b);
  pair.apply(call, call.function());
}

void real_binary(Call& call) {
  Pair pair(call);
  pair.dtype = floating(pair.dtype);
  pair.apply(call, call.function());
}

void bitwise(Call& call) {
  const Pair pair(call);
  require(!is_floating(pair.dtype), "it does not take floating-point tensors");
  require(pair.dtype != DType::Bool || call.function() <= Xor, "it does not take bool");
  pair.apply(call, call.function());
}

void bitwise_not(Call& call) {
  const Array self = call.self();
  require(!self.is_real(), "it does not take floating-point tensors");
  map_into(call.output(), Xor, self.dtype, self, self.dtype == DType::Bool ? 1 : -1);
}

void add_scaled(Call& call, const Pair& pair) {
  const bool subtracts = call.function() == Subtract;
  require(!subtracts || (pair.a.dtype != DType::Bool && pair.b.dtype != DType::Bool),
          "bool cannot be subtracted");
  require(is_floating(pair.dtype) || !call.array("alpha").is_real(), "alpha must be an integer");
  require(pair.dtype == DType::Bool || call.array("alpha").dtype != DType::Bool,
          "alpha must not be bool");
  if (call.real("alpha") == 1) return pair.apply(call, call.function());
  Array alpha = call.scalar("alpha", pair.dtype);
  if (subtracts) alpha = filled(call.machine(), pair.dtype, {}, alpha) * -1;
  map_into(call.output(), AddProduct, pair.dtype, promoted(pair.a, pair.dtype), alpha,
           promoted(pair.b, pair.dtype));
}

void add(Call& call) { add_scaled(call, Pair(call)); }

void reverse_subtract(Call& call) {
  Pair pair(call);
  std::swap(pair.a, pair.b);
  add_scaled(call, pair);
}

void multiply(Call& call) {
  const Pair pair(call);
  map_into(call.output(), Multiply, pair.dtype, promoted(pair.a, pair.dtype), pair.scale());
}

/// `floor_quotient`, rounded to a half after each operation.
Array floor_quotient_of_halves(const Array& a, const Array& b) {
  const auto rounded = [&](const Array& value) { return cast(value, a.dtype); };
  const Array rest = map(Fmod, a, b);
  const Array opposed = map(And, differs(rest, 0), differs(rest < 0, b < 0));
  const Array near = rounded(rounded(rounded(a - rest) / b) - opposed);
  const Array below = map(Floor, near);
  const Array whole = where(equals(near, 0), map(CopySign, 0, a / b), below + (near - below > 0.5));
  return where(equals(b, 0), a / b, whole);
}

void divide_reals(Call& call, const Pair& pair, std::string_view mode) {
  const Array a = promoted(pair.a, pair.dtype);
  const bool rounds_each_step = is_half(pair.dtype) && !pair.keeps_precision();
  if (mode == "floor" && rounds_each_step) {
    call.give(floor_quotient_of_halves(a, pair.scale()));
  } else if (mode == "trunc") {
    const DType kept_as = rounds_each_step ? pair.dtype : working_dtype(pair.dtype);
    const Array quotient = Array::empty(call.machine(), kept_as, call.sizes());
    map_into(quotient, Divide, pair.dtype, a, pair.scale());
    map_into(call.output(), Trunc, pair.dtype, quotient);
  } else {
    map_into(call.output(), mode == "floor" ? FloorDivide : Divide, pair.dtype, a, pair.scale());
  }
}

void divide(Call& call) {
  Pair pair(call);
  const std::string_view mode =
      call.function() == FloorDivide ? "floor" : call.text("rounding_mode");
  require(mode.empty() || mode == "floor" || mode == "trunc", "the rounding mode is unknown");
  if (mode.empty()) pair.dtype = floating(pair.dtype);
  if (is_floating(pair.dtype)) return divide_reals(call, pair, mode);
  pair.require_divisor();
  pair.apply(call, mode == "floor" ? FloorDivide : TruncDivide);
}

void modulo(Call& call) {
  const Pair pair(call);
  pair.require_divisor();
  pair.apply(call, call.function());
}

/// PyTorch has formulas for a few exponents, which differ from `pow` at -0.0 and -inf.
void power_of_scalar(Call& call) {
  const Pair pair(call);
  const double exponent = call.real("exponent");
  require(is_floating(pair.dtype) || exponent >= 0, "an integer has no negative power");
  if (pair.dtype != DType::Float16 && std::abs(exponent) == 0.5) {
    map_into(call.output(), exponent > 0 ? Sqrt : Rsqrt, pair.dtype, promoted(pair.a, pair.dtype));
  } else if (exponent == 2) {
    square(call);
  } else {
    // The exponent is not rounded to float32, which could make an odd one even.
    const DType wide = pair.dtype == DType::Float32 ? DType::Float64 : pair.dtype;
    const Array base = wide == pair.dtype ? promoted(pair.a, wide) : cast(pair.a, pair.dtype);
    map_into(call.output(), Pow, wide, base, call.scalar("exponent", wide));
  }
}

Array truth_of(const Array& array) { return cast(array, DType::Bool); }

void logical(Call& call) {
  const Pair pair(call);
  map_into(call.output(), call.function(), DType::Bool, truth_of(promoted(pair.a, pair.dtype)),
           truth_of(promoted(pair.b, pair.dtype)));
}

void logical_not(Call& call) { map_into(call.output(), Equal, call.self().dtype, call.self(), 0); }

/// Compares the magnitude with infinity.
void classify(Call& call) {
  const Array self = call.self();
  const Array magnitude = map(Abs, self.is_real() ? self : cast(self, DType::Float32));
  call.give(map(call.function(), magnitude, std::numeric_limits<double>::infinity()));
}

void clamp(Call& call) {
  require(call.has("min") || call.has("max"), "it needs a bound");
  Array value = call.self();
  for (const auto& [name, function] : {std::pair("min", Max), std::pair("max", Min)}) {
    if (!call.has(name)) continue;
    const DType dtype = call.dtype();
    const Array bound = call[name].is_value() ? call.array(name) : call.scalar(name, dtype);
    value = map(function, cast(value, dtype), cast(bound, dtype));
  }
  call.give(std::move(value));
}

/// `fmin` and `fmax`, which ignore one NaN.
void extreme_number(Call& call) {
  const Pair pair(call);
  const Array a = cast(pair.a, pair.dtype);
  const Array b = cast(pair.b, pair.dtype);
  call.give(map(call.function(), where(is_nan(a), b, a), where(is_nan(b), a, b)));
}

void choose(Call& call) {
  const Array condition = call.self();
  require(condition.dtype == DType::Bool || condition.dtype == DType::UInt8,
          "the condition must be bool");
  const auto branch = [&](std::string_view name) {
    return call[name].is_value() ? call.array(name) : call.scalar_tensor(name, call.dtype());
  };
  const Array yes = branch("self");
  const Array no = branch("other");
  select_into(call.output(), condition, yes, no);
}

void masked_fill(Call& call) {
  const Array self = call.self();
  require(call.array("mask").dtype == DType::Bool, "the mask must be bool");
  select_into(call.output(), call.array("mask"), call.scalar("value", self.dtype), self);
}

constexpr std::array kArithmetic = std::to_array<Kernel>({
    {"abs", unary, Abs},
    {"neg", unary, Negate},
    {"sign sgn", unary, Sign},
    {"ceil", unary, Ceil},
    {"floor", unary, Floor},
    {"round", unary, Round},
    {"trunc", unary, Trunc},
    {"reciprocal", reciprocal},
    {"square", square},
    {"sqrt", real_unary, Sqrt},
    {"rsqrt", real_unary, Rsqrt},
    {"exp", real_unary, Exp},
    {"exp2", real_unary, Exp2},
    {"expm1", real_unary, Expm1},
    {"log", real_unary, Log},
    {"log2", real_unary, Log2},
    {"log10", real_unary, Log10},
    {"log1p", real_unary, Log1p},
    {"sin", real_unary, Sin},
    {"cos", real_unary, Cos},
    {"tan", real_unary, Tan},
    {"asin", real_unary, Asin},
    {"acos", real_unary, Acos},
    {"atan", real_unary, Atan},
    {"sinh", real_unary, Sinh},
    {"cosh", real_unary, Cosh},
    {"tanh", real_unary, Tanh},
    {"asinh", real_unary, Asinh},
    {"acosh", real_unary, Acosh},
    {"atanh", real_unary, Atanh},
    {"erf", real_unary, Erf},
    {"erfc", real_unary, Erfc},
    {"sigmoid", real_unary, Sigmoid},
    {"atan2", real_binary, Atan2},
    {"hypot", real_binary, Hypot},
    {"copysign.Tensor copysign.Scalar", real_binary, CopySign},
    {"add.Tensor add.Scalar", add, Add},
    {"sub.Tensor sub.Scalar", add, Subtract},
    {"rsub.Tensor rsub.Scalar", reverse_subtract, Subtract},
    {"mul.Tensor mul.Scalar", multiply},
    {"div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode true_divide.Tensor", divide},
    {"floor_divide floor_divide.Scalar", divide, FloorDivide},
    {"fmod.Tensor fmod.Scalar", modulo, Fmod},
    {"remainder.Tensor remainder.Scalar", modulo, Remainder},
    {"pow.Tensor_Tensor pow.Scalar", binary, Pow},
    {"pow.Tensor_Scalar", power_of_scalar},
    {"minimum min.other", binary, Min},
    {"maximum max.other", binary, Max},
    {"fmin", extreme_number, Min},
    {"fmax", extreme_number, Max},
    {"clamp clamp.Tensor clip clamp_min clamp_min.Tensor clamp_max clamp_max.Tensor", clamp},
    {"eq.Tensor eq.Scalar", binary, Equal},
    {"ne.Tensor ne.Scalar", binary, NotEqual},
    {"lt.Tensor lt.Scalar", binary, Less},
    {"le.Tensor le.Scalar", binary, LessEqual},
    {"gt.Tensor gt.Scalar", swapped_binary, Less},
    {"ge.Tensor ge.Scalar", swapped_binary, LessEqual},
    {"isnan", [](Call& call) { call.give(is_nan(call.self())); }},
    {"isinf", classify, Equal},
    {"isfinite", classify, Less},
    {"bitwise_and.Tensor bitwise_and.Scalar __and__.Tensor __and__.Scalar", bitwise, And},
    {"bitwise_or.Tensor bitwise_or.Scalar __or__.Tensor __or__.Scalar", bitwise, Or},
    {"bitwise_xor.Tensor bitwise_xor.Scalar __xor__.Tensor __xor__.Scalar", bitwise, Xor},
    {"bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar __lshift__.Tensor "
     "__lshift__.Scalar",
     bitwise, ShiftLeft},
    {"bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar __rshift__.Tensor "
     "__rshift__.Scalar",
     bitwise, ShiftRight},
    {"bitwise_not", bitwise_not},
    {"logical_and", logical, And},
    {"logical_or", logical, Or},
    {"logical_xor", logical, Xor},
    {"logical_not", logical_not},
    {"where.self where.Scalar where.ScalarSelf where.ScalarOther", choose},
    {"masked_fill.Scalar masked_fill.Tensor", masked_fill},
});

}  // namespace

std::span<const Kernel> arithmetic_kernels() { return kArithmetic; }

}  // namespace reknit::engine::eval
