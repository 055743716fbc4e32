#include <algorithm>
#include <array>

#include "engine/ops/infer/layouts.h"

namespace reknit::engine::inferring {
namespace {

/// The categories of dtype in which an op computes.
enum Domain : std::uint8_t {
  kBools = 1U << static_cast<unsigned>(Category::Bool),
  kIntegers = 1U << static_cast<unsigned>(Category::Integer),
  kFloats = 1U << static_cast<unsigned>(Category::Floating),
  kBits = kBools | kIntegers,
  kNumbers = kIntegers | kFloats,
  kReals = kBools | kNumbers,
};

void require_in(Domain domain, DType dtype) {
  require(((domain >> static_cast<unsigned>(category(dtype))) & 1U) != 0);
}

DType dtype_of_operand(const Datum& datum) {
  return datum.is_tensor() ? datum.type().dtype : dtype_of_number(datum);
}

constexpr Type kWrappedNumber;

/// Gathers the operands of an elementwise kernel.
class Kernel {
 public:
  explicit Kernel(Call& call) : call_(call) {}

  /// A tensor, or a number that PyTorch wraps in one.
  Kernel& add(const Datum& datum) {
    if (!datum.is_tensor()) {
      operands_.push_back(&kWrappedNumber);
      return promote_with(datum);
    }
    add_unpromoted(datum);
    return promote_with(datum);
  }

  Kernel& add_first(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) add(call_[i]);
    return *this;
  }

  /// An operand that is read in its own dtype. It comes first.
  Kernel& add_condition(const Datum& datum) {
    add_unpromoted(datum);
    conditions_ = 1;
    return *this;
  }

  Kernel& promote_with(const Datum& datum) {
    const DType dtype = dtype_of_operand(datum);
    assume(is_ordinary(dtype), "no operand has a complex, float8 or other unusual dtype");
    std::optional<DType>& tier = tier_of(datum);
    tier = !tier || tier == dtype
               ? dtype
               : known(promote(*tier, dtype), "the operands have a common dtype");
    return *this;
  }

  /// Tensors with dimensions outrank those without, and those numbers, within one category.
  DType common() const {
    const auto combine = [](std::optional<DType> high, std::optional<DType> low) {
      return high && (!low || high == low || category(*high) >= category(*low)) ? high : low;
    };
    return known(combine(arrays_, combine(scalars_, numbers_)), "the call has an operand");
  }

  /// Adds the result of computing in `computed`.
  void finish(DType computed, DType result) {
    if (const Type* model = plain_model()) return call_.like(*model, result);
    Sizes shape;
    for (const Type* operand : operands_) broadcast_into(shape, operand->sizes);
    if (call_.in_place()) return call_.contiguous(result, shape);
    // An operand of another dtype is converted first, which closes its gaps.
    std::array<Geometry, kMostOperands> geometries;
    std::array<Type, kMostOperands> converted;
    for (std::size_t i = conditions_; i < operands_.size(); ++i) {
      if (operands_[i]->dtype == computed || operands_[i]->rank() == 0) continue;
      geometries.at(i) = patterned_on(*operands_[i]);
      converted.at(i) = tensor_with(geometries.at(i));
      operands_[i] = &converted.at(i);
    }
    call_.fresh(result, iterated(shape_of(shape), {operands_.data(), operands_.size()}));
    operands_.clear();
  }

  void finish(DType dtype) { finish(dtype, dtype); }

  void finish_in(Domain domain) {
    const DType dtype = common();
    require_in(domain, dtype);
    finish(dtype);
  }

 private:
  static constexpr std::size_t kMostOperands = 3;

  std::optional<DType>& tier_of(const Datum& datum) {
    if (!datum.is_tensor()) return numbers_;
    return datum.type().rank() == 0 ? scalars_ : arrays_;
  }

  void add_unpromoted(const Datum& datum) {
    const Type& type = Call::type_of(datum);
    // Kernels on any device take a lone element from the CPU.
    const bool travels = type.rank() == 0 && type.device.is_cpu();
    operands_.push_back(travels ? &Call::type_of(datum) : &call_.operand(datum));
  }

  /// The operand whose very geometry the result has, in the commonest cases.
  const Type* plain_model() const {
    const Type* model = nullptr;
    for (const Type* operand : operands_) {
      if (operand->rank() == 0 || operand == model) continue;
      if (!call_.in_place() && !is_pristine(*operand)) return nullptr;
      if (model != nullptr && !std::ranges::equal(operand->sizes, model->sizes)) return nullptr;
      if (model == nullptr) model = operand;
    }
    return model;
  }

  Call& call_;
  boost::container::small_vector<const Type*, kMostOperands> operands_;
  std::size_t conditions_ = 0;
  std::optional<DType> arrays_;
  std::optional<DType> scalars_;
  std::optional<DType> numbers_;
};

template <std::size_t Arity, Domain In>
void infer_promoting(Call& call) {
  Kernel(call).add_first(Arity).finish_in(In);
}

template <std::size_t Arity>
void infer_floating(Call& call) {
  Kernel kernel(call);
  kernel.finish(as_floating(kernel.add_first(Arity).common()));
}

/// For special functions, of which few have kernels for half types.
template <std::size_t Arity>
void infer_special(Call& call) {
  Kernel kernel(call);
  const DType dtype = as_floating(kernel.add_first(Arity).common());
  assume(element_size(dtype) >= 4, "the result has at least 32 bits");
  kernel.finish(dtype);
}

template <std::size_t Arity>
void infer_predicate(Call& call) {
  Kernel kernel(call);
  kernel.finish(kernel.add_first(Arity).common(), DType::Bool);
}

/// For ops whose operands must have one dtype.
template <std::size_t Arity, Domain In>
void infer_uniform(Call& call) {
  for (std::size_t i = 1; i < Arity; ++i) {
    require(dtype_of_operand(call[i]) == dtype_of_operand(call[0]));
  }
  infer_promoting<Arity, In>(call);
}

/// For ops that write into an `empty_like` of their operand.
void infer_patterned(Call& call) {
  const Type& self = call.numeric(0);
  assume(!call.in_place() || !repeats_elements(self),
         "the tensor that is written in place repeats no element");
  add_patterned(call, self, self.dtype);
}

void infer_hardtanh(Call& call) {
  const DType dtype = call.tensor(0).dtype;
  require_in(kNumbers, dtype);
  for (const Datum& limit : call.arguments().subspan(1)) {
    assume(dtype != DType::UInt8 || (limit.is_number() && limit.to_double() >= 0),
           "the limits for a uint8 input are literal numbers, and not negative");
  }
  infer_patterned(call);
}

void infer_threshold(Call& call) {
  assume(!call.in_place() || !repeats_elements(call.tensor(0)),
         "the tensor that is written in place repeats no element");
  infer_promoting<1, kNumbers>(call);
}

void infer_angle_unit(Call& call) {
  const Type& self = call.numeric(0);
  add_patterned(call, self, as_floating(self.dtype));
}

/// `isinf` compares the magnitude with infinity, and `isfinite` combines that with a test for NaN.
template <bool TestsNan>
void infer_finiteness(Call& call) {
  const Type& self = call.numeric(0);
  if (!is_floating(self.dtype)) return add_patterned(call, self, DType::Bool);
  const Geometry magnitude = iterated(self.sizes, std::array{&self});
  const Type direct = tensor_with(magnitude);
  const Geometry comparison = iterated(self.sizes, std::array{&direct, &kWrappedNumber});
  const Type compared = tensor_with(comparison);
  call.fresh(DType::Bool,
             TestsNan ? iterated(self.sizes, std::array{&direct, &compared}) : comparison);
}

void infer_polygamma(Call& call) {
  const std::size_t operand = call.in_place() ? 0 : 1;
  require(at_most(0, call.size(1 - operand)));
  Kernel kernel(call);
  kernel.finish(as_floating(kernel.add(call[operand]).common()));
}

void infer_positive(Call& call) {
  const Type& self = call.tensor(0);
  require(self.dtype != DType::Bool);
  call.like(self, self.dtype);
}

void infer_frexp(Call& call) {
  const Type& self = call.numeric(0);
  require_in(kFloats, self.dtype);
  add_patterned(call, self, self.dtype);
  add_patterned(call, self, DType::Int32);
}

void add_sum(Call& call, const Datum& first, const Datum& second) {
  Kernel kernel(call);
  const DType dtype = kernel.add(first).add(second).common();
  const Datum alpha = call[Slot::Alpha];
  if (!alpha.is(Datum::Kind::Int)) {
    const DType factor = dtype_of_number(alpha);
    require(factor == DType::Int64 || category(factor) == category(dtype));
  }
  kernel.finish(dtype);
}

void infer_add(Call& call) { add_sum(call, call[0], call[1]); }

template <std::size_t First>
void infer_subtraction(Call& call) {
  require(dtype_of_operand(call[0]) != DType::Bool && dtype_of_operand(call[1]) != DType::Bool);
  add_sum(call, call[First], call[1 - First]);
}

void infer_div(Call& call) {
  if (call.arguments().size() == 2 || call[2].is_none()) return infer_floating<2>(call);
  require(call[2] == Datum::string("floor") || call[2] == Datum::string("trunc"));
  infer_promoting<2, kNumbers>(call);
}

void add_power_of_number(Call& call, const Datum& exponent) {
  Kernel kernel(call);
  const DType dtype = kernel.add(call[0]).promote_with(exponent).common();
  if (!is_floating(dtype) && !exponent.is(Datum::Kind::Bool)) {
    require(at_most(0, known(exponent.to_size(), "an integer is raised to an integer power")));
  }
  kernel.finish(dtype);
}

void infer_pow(Call& call) {
  if (!call[1].is_tensor()) return add_power_of_number(call, call[1]);
  if (call[0].is_tensor()) return infer_promoting<2, kNumbers>(call);
  const DType dtype = Kernel(call).add_first(2).common();
  assume(dtype != DType::Bool, "the operands are not both bool");
  call.contiguous(dtype, call.tensor(1).sizes);
}

void infer_square(Call& call) { add_power_of_number(call, Datum::integer(2)); }

void infer_clamp(Call& call) {
  Kernel kernel(call);
  kernel.add(call[0]);
  const Arguments bounds = call.arguments().subspan(1);
  require(!std::ranges::all_of(bounds, &Datum::is_none));
  for (const Datum& bound : bounds) {
    if (bound.is_tensor()) {
      kernel.add(bound);
    } else if (!bound.is_none()) {
      kernel.promote_with(bound);
    }
  }
  assume(kernel.common() != DType::Bool, "the operands are not all bool");
  kernel.finish(kernel.common());
}

void infer_lerp(Call& call) {
  const DType dtype = dtype_of_operand(call[0]);
  require(dtype == dtype_of_operand(call[1]));
  if (!call[2].is_tensor()) return infer_promoting<2, kFloats>(call);
  assume(dtype == call[2].type().dtype, "the weight has the input's dtype");
  infer_promoting<3, kFloats>(call);
}

void infer_addcdiv(Call& call) {
  require(is_floating(dtype_of_operand(call[1])) || is_floating(dtype_of_operand(call[2])));
  infer_promoting<3, kFloats>(call);
}

void infer_where(Call& call) {
  const DType condition = Call::type_of(call[0]).dtype;
  assume(condition != DType::UInt8, "the condition is not uint8");
  require(condition == DType::Bool);
  Kernel(call).add_condition(call[0]).add(call[1]).add(call[2]).finish_in(kReals);
}

void infer_masked_fill(Call& call) {
  const Type& self = call.tensor(0);
  const Type& mask = call.tensor(1);
  require(mask.dtype == DType::Bool);
  if (call[2].is_tensor()) require(Call::type_of(call[2]).rank() == 0);
  if (call.in_place()) {
    require_broadcasts_to(mask.sizes, self.sizes);
    return call.overwritten();
  }
  Sizes shape = copy_of(self.sizes);
  broadcast_into(shape, mask.sizes);
  call.contiguous(self.dtype, shape);
}

void infer_dropout(Call& call) {
  const Type& self = call.tensor(0);
  assume(call[1].is_number(), "the probability is a literal number");
  require(call[1].to_double() >= 0 && call[1].to_double() <= 1);
  if (!decided(is_active(call.op(), call.arguments()),
               "it is known whether the dropout is active") ||
      self.numel() == 0) {
    return call.in_place() ? call.overwritten() : call.like(self, self.dtype);
  }
  // In training, each device has a way of its own.
  assume(call.op().base.starts_with("dropout"), "a dropout that is active is the plain kind");
  assume(is_floating(self.dtype), "the input has a floating dtype");
  assume(is_ordinary(self.dtype),
         "the input does not have a complex, float8 or other unusual dtype");
  assume(is_pristine(self), "the input is contiguous, with the strides of a new tensor");
  call.like(self, self.dtype);
}

void infer_native_dropout(Call& call) {
  const Type& self = call.tensor(0);
  assume(is_floating(self.dtype), "the input has a floating dtype");
  assume(is_pristine(self), "the input is contiguous, with the strides of a new tensor");
  assume(call[1].is_number() && call[1].to_double() >= 0 && call[1].to_double() <= 1,
         "the probability is a literal number from 0 to 1");
  call.like(self, self.dtype);
  call.like(self, DType::Bool);
}

}  // namespace

std::span<const OpRecord> pointwise_records() {
  using enum Trait;
  static constexpr std::array kRecords{
      OpRecord{"sgn", infer_promoting<1, kReals>, SavesResult, Steps, RoundsOnce, Monotone},
      OpRecord{"sign", infer_promoting<1, kReals>, Steps, RoundsOnce, Monotone},
      OpRecord{"abs round.default", infer_promoting<1, kNumbers>, RoundsOnce},
      OpRecord{"absolute negative", infer_promoting<1, kNumbers>, Pointwise},
      OpRecord{"ceil floor trunc", infer_promoting<1, kNumbers>, Steps, RoundsOnce, Monotone},
      OpRecord{"fix", infer_promoting<1, kNumbers>, Steps},
      OpRecord{"neg", infer_promoting<1, kNumbers>, RoundsOnce, Arithmetic::Negate},
      OpRecord{"relu", infer_promoting<1, kNumbers>, SavesResult, RoundsOnce},
      OpRecord{"round", Steps, Monotone},
      OpRecord{"round.decimals celu elu gelu hardshrink hardsigmoid leaky_relu mish selu silu "
               "softplus softshrink",
               infer_promoting<1, kFloats>},
      OpRecord{"celu_ elu_ leaky_relu_ selu_ pow.Scalar pow.Tensor_Tensor", SavesResult},
      OpRecord{"frac", infer_promoting<1, kFloats>, Steps, RoundsOnce},
      OpRecord{"hardswish", infer_promoting<1, kFloats>, Pointwise},
      OpRecord{"bitwise_not", infer_promoting<1, kBits>},
      OpRecord{"acos acosh angle arccos arccosh arcsin arcsinh arctan arctanh asin asinh atan "
               "atanh cos cosh digamma erf erfc erfinv i0 lgamma log log10 log1p log2 logit sin "
               "sinc sinh special_entr special_erf special_erfc special_erfinv special_log1p",
               infer_floating<1>},
      OpRecord{"exp exp2 expm1 reciprocal rsqrt sigmoid special_exp2 special_expit special_expm1 "
               "sqrt tan tanh",
               infer_floating<1>, SavesResult},
      OpRecord{"special_erfcx special_i0e special_i1 special_i1e special_log_ndtr special_ndtri",
               infer_special<1>, SavesResult},
      OpRecord{"special_xlog1py special_zeta special_chebyshev_polynomial_t "
               "special_chebyshev_polynomial_u special_chebyshev_polynomial_v "
               "special_chebyshev_polynomial_w special_hermite_polynomial_h "
               "special_hermite_polynomial_he special_laguerre_polynomial_l "
               "special_legendre_polynomial_p special_shifted_chebyshev_polynomial_t "
               "special_shifted_chebyshev_polynomial_u special_shifted_chebyshev_polynomial_v "
               "special_shifted_chebyshev_polynomial_w",
               infer_special<2>},
      OpRecord{
          "special_airy_ai special_bessel_j0 special_bessel_j1 special_bessel_y0 special_bessel_y1 "
          "special_modified_bessel_i0 special_modified_bessel_i1 special_modified_bessel_k0 "
          "special_modified_bessel_k1 special_scaled_modified_bessel_k0 "
          "special_scaled_modified_bessel_k1 special_spherical_bessel_j0",
          infer_special<1>},
      OpRecord{"polygamma", infer_polygamma},
      OpRecord{"positive", infer_positive},
      OpRecord{"frexp", infer_frexp},
      OpRecord{"deg2rad rad2deg", infer_angle_unit},
      OpRecord{"hardtanh relu6", infer_hardtanh, RoundsOnce},
      OpRecord{"threshold", infer_threshold},
      OpRecord{"nan_to_num", infer_patterned},
      OpRecord{"isnan isneginf isposinf logical_not signbit", infer_predicate<1>},
      OpRecord{"isinf", infer_finiteness<false>},
      OpRecord{"isfinite", infer_finiteness<true>},
      OpRecord{"add", infer_add, RoundsOnce, TakesNumbers, Grows, Sums, Arithmetic::Add},
      OpRecord{
          "add.Tensor mul.Tensor multiply.Tensor __and__.Tensor __or__.Tensor __xor__.Tensor "
          "bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor eq.Tensor logical_and.default "
          "logical_or.default logical_xor.default ne.Tensor not_equal.Tensor",
          Commutative},
      OpRecord{"sub", infer_subtraction<0>, RoundsOnce, TakesNumbers, Grows, Sums,
               Arithmetic::Subtract},
      OpRecord{"subtract", infer_subtraction<0>, Pointwise, TakesNumbers},
      OpRecord{"rsub", infer_subtraction<1>, Pointwise, RoundsOnce, Grows, Sums,
               CoreForm::Subtraction},
      OpRecord{"fmax fmin maximum minimum", infer_promoting<2, kReals>, RoundsOnce},
      OpRecord{"max.other min.other", infer_promoting<2, kReals>},
      OpRecord{"mul", infer_promoting<2, kReals>, RoundsOnce, TakesNumbers, Grows,
               Arithmetic::Multiply},
      OpRecord{"multiply", infer_promoting<2, kReals>, Pointwise, TakesNumbers},
      OpRecord{"floor_divide", infer_promoting<2, kNumbers>, Pointwise, Steps, TakesNumbers,
               Monotone},
      OpRecord{"fmod remainder", infer_promoting<2, kNumbers>, Steps},
      OpRecord{"hypot", infer_promoting<2, kFloats>, SavesResult},
      OpRecord{"igamma igammac logaddexp logaddexp2 nextafter", infer_promoting<2, kFloats>},
      OpRecord{"__and__ __or__", infer_promoting<2, kBits>, Pointwise},
      OpRecord{"__xor__ bitwise_and bitwise_or bitwise_xor", infer_promoting<2, kBits>},
      OpRecord{"__lshift__ __rshift__ bitwise_left_shift bitwise_right_shift gcd lcm",
               infer_promoting<2, kIntegers>},
      OpRecord{"heaviside", infer_uniform<2, kReals>, Steps, RoundsOnce},
      OpRecord{"arctan2 atan2 xlogy", infer_floating<2>},
      OpRecord{"copysign", infer_floating<2>, SavesResult, RoundsOnce},
      OpRecord{"true_divide", infer_floating<2>, Pointwise, RoundsOnce, TakesNumbers, Grows},
      OpRecord{"div", infer_div, RoundsOnce, TakesNumbers, Monotone, Grows, Arithmetic::Divide},
      OpRecord{"div.Scalar_mode div.Tensor_mode", Steps},
      OpRecord{"divide", infer_div, Pointwise, TakesNumbers},
      OpRecord{"pow", infer_pow, Grows},
      OpRecord{"square", infer_square, RoundsOnce, Grows},
      OpRecord{"eq logical_and logical_or logical_xor ne", infer_predicate<2>},
      OpRecord{"ge gt le lt", infer_predicate<2>, Monotone},
      OpRecord{"greater greater_equal less less_equal not_equal", infer_predicate<2>, Pointwise},
      OpRecord{"clamp clamp_max clamp_min clip", infer_clamp, RoundsOnce},
      OpRecord{"lerp", infer_lerp},
      OpRecord{"addcmul", infer_promoting<3, kNumbers>},
      OpRecord{"addcdiv", infer_addcdiv},
      OpRecord{"where", RoundsOnce},
      OpRecord{"where.Scalar where.ScalarOther where.ScalarSelf", infer_where, Pointwise},
      OpRecord{"where.self", infer_where},
      OpRecord{"masked_fill", infer_masked_fill, LayoutNeed::Nothing, Pointwise, RoundsOnce},
      OpRecord{"alpha_dropout dropout feature_alpha_dropout feature_dropout", infer_dropout,
               Sharing::IfInactive, Drops},
      OpRecord{"native_dropout", infer_native_dropout, Sharing::IfEmpty, RandomInTraining},
  };
  return kRecords;
}

}  // namespace reknit::engine::inferring
