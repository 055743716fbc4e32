#include <doctest/doctest.h>

#include "tests/unit/ops_table/calls.h"

namespace reknit::engine {
namespace {

template <class Question, class... Rest>
auto ask(Question question, const Calls::Bound& bound, Rest... rest) {
  return question(bound.op, bound.arguments, rest...);
}

constexpr Datum kYes = Datum::boolean(true);
constexpr Datum kNo = Datum::boolean(false);

TEST_CASE_FIXTURE(Calls, "strides settle whether a reshape is a view") {
  const auto flat = [&](Datum x) { return call("aten.reshape.default", {x, sizes({-1})}); };
  CHECK(ask(aliasing, flat(tensor({batch, 4}))) == Aliasing::View);
  CHECK(ask(copies, flat(tensor({batch, 4}))) == Truth::False);
  CHECK(ask(aliasing, flat(strided({length, 4}, {1, length}))) == Aliasing::Fresh);
  CHECK(ask(copies, flat(strided({3, 4}, {1, 3}))) == Truth::True);
  // A batch of one needs no copy.
  CHECK(ask(aliasing, flat(strided({batch, 4}, {8, 1}))) == Aliasing::Maybe);
}

TEST_CASE_FIXTURE(Calls, "aliases that schemas omit") {
  const Datum x = tensor({4});
  CHECK(ask(aliasing, call("aten._unsafe_view.default", {x, sizes({4})})) == Aliasing::View);
  CHECK(ask(aliasing, call("aten.type_as.default", {x, x})) == Aliasing::View);
  for (const char* name : {"aten.atleast_1d.default", "aten.data.default", "aten.lift.default",
                           "aten.dequantize.self"}) {
    CHECK(ask(aliasing, call(name, {x})) == Aliasing::Maybe);
  }
  CHECK(ask(aliasing, call("aten.einsum.default", {Datum::string("i"), list({x})})) ==
        Aliasing::Maybe);
  CHECK(ask(aliasing, call("aten.einsum.default", {Datum::string("i,i"), list({x, x})})) ==
        Aliasing::Fresh);
}

TEST_CASE_FIXTURE(Calls, "a conversion is no mere copy") {
  const Datum x = tensor({4});
  CHECK(ask(copies, call("aten._to_copy.default", {x})) == Truth::True);
  CHECK(ask(copies, call("aten._to_copy.default", {x, Datum::of(DType::Int64)})) == Truth::False);
  CHECK(ask(copies, call("aten.to.dtype", {x, Datum::of(DType::Float32)})) == Truth::False);
}

TEST_CASE_FIXTURE(Calls, "training decides effects") {
  const Datum x = tensor({2, 4});
  const Datum none = Datum::none();
  CHECK(ask(is_pure, call("aten.dropout.default", {x, Datum::real(0.5), kNo})));
  CHECK(ask(is_pure, call("aten.dropout_.default", {x, Datum::real(0), kYes})));
  CHECK(!ask(is_pure, call("aten.dropout.default", {x, Datum::real(0.5), kYes})));
  CHECK(!ask(is_pure, call("aten.native_dropout.default", {x, Datum::real(0), none})));
  CHECK(ask(is_pure, call("aten.scaled_dot_product_attention.default", {x, x, x})));
  CHECK(!ask(is_pure,
             call("aten.scaled_dot_product_attention.default", {x, x, x, none, Datum::real(0.1)})));
  CHECK(!ask(is_pure, call("aten.bernoulli.p", {x, Datum::real(0)})));
  CHECK(!ask(is_pure, call("aten._print.default", {Datum::string("")})));

  const auto norm = [&](Datum statistics, Datum training) {
    return call("aten.instance_norm.default", {x, none, none, statistics, statistics, training,
                                               Datum::real(0.1), Datum::real(1e-5), kNo});
  };
  CHECK(ask(is_pure, norm(x, kNo)));
  CHECK(ask(is_pure, norm(none, kYes)));
  CHECK(!ask(is_pure, norm(x, kYes)));
  CHECK(ask(writes, norm(x, kYes), 3U));
  CHECK(!ask(writes, norm(x, kYes), 0U));
}

TEST_CASE_FIXTURE(Calls, "an opaque op gets the worst answers, whatever it is called") {
  const Bound dropout{
      opaque_op("torch.ops.aten.dropout.new", {{.name = "input"}, {.name = "train"}}, {{}}),
      {tensor({4}), kNo}};
  CHECK(!ask(is_pure, dropout));
  CHECK(ask(writes, dropout, 0U));
  CHECK(ask(aliasing, dropout) == Aliasing::Maybe);
  CHECK(!opaque_op("torch.ops.aten._assert_scalar.new", {}, {}).is(Trait::Assertion));
}

TEST_CASE_FIXTURE(Calls, "assertions hold only by proof") {
  const Size read = types.symbols().declare({.name = "u0", .min = 0, .from_data = true});
  const auto natural = [&](Size size) {
    return ask(assertion_holds, call("aten.sym_constrain_range_for_size.default", {n(size)}));
  };
  CHECK(natural(batch) == Truth::True);
  CHECK(natural(read) == Truth::Unknown);
  CHECK(natural(-1) == Truth::False);
  const auto sized = [&](Size size) {
    return ask(assertion_holds,
               call("aten._assert_tensor_metadata.default", {tensor({length}), sizes({size})}));
  };
  CHECK(sized(length) == Truth::True);
  CHECK(sized(4) == Truth::Unknown);
  CHECK(sized(1) == Truth::False);
}

TEST_CASE_FIXTURE(Calls, "operands commute unless their places round or scale them differently") {
  const Datum x = tensor({4});
  const Datum half = tensor({4}, DType::Float16);
  CHECK(ask(commutes, call("aten.add.Tensor", {x, n(1)})));
  CHECK(ask(commutes, call("aten.mul.Tensor", {half, half})));
  CHECK(!ask(commutes, call("aten.add.Tensor", {x, x, n(2)})));
  CHECK(!ask(commutes, call("aten.mul.Tensor", {half, tensor({})})));
}

}  // namespace
}  // namespace reknit::engine
