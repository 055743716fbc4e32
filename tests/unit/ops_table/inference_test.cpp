// What tests/pytorch/test_inference.py cannot compare with eager PyTorch on the CPU.

#include <doctest/doctest.h>

#include "tests/unit/ops_table/calls.h"

namespace reknit::engine {
namespace {

class Inferred : public Calls {
 public:
  Inference status(const Bound& bound) { return infer(bound.op, bound.arguments, types, results); }

  const Type& only(const Bound& bound) {
    CAPTURE(bound.op.target);
    REQUIRE(status(bound) == Inference::Known);
    REQUIRE(results.size() == 1);
    return *results.front();
  }

  std::vector<const Type*> results;
};

TEST_CASE_FIXTURE(Inferred, "a dynamic batch stays known") {
  const Datum x = tensor({batch, length, 12});
  const auto shape = [&](std::string_view name, std::vector<Datum> arguments) {
    return describe(only(call(name, std::move(arguments))));
  };
  CHECK(shape("aten.view.default", {x, sizes({batch, -1, 3, 4})}) == "float32[s0, s1, 3, 4]");
  CHECK(shape("aten.flatten.using_ints", {x, n(0), n(1)}) == "float32[s0*s1, 12]");
  CHECK(shape("aten.slice.Tensor", {x, n(1), n(1)}) == "float32[s0, s1 - 1, 12]");
  CHECK(shape("aten.select.int", {x, n(0), n(-1)}) == "float32[s1, 12]");
  CHECK(shape("aten.cat.default", {list({x, x})}) == "float32[2*s0, s1, 12]");
  CHECK(shape("aten.add.Tensor", {x, tensor({length, 1})}) == "float32[s0, s1, 12]");

  const Datum turned = value(&only(call("aten.transpose.int", {x, n(0), n(1)})));
  CHECK(&only(call("aten.relu.default", {turned})) == &turned.type());
  CHECK(shape("aten.reshape.default", {turned, sizes({-1, 12})}) == "float32[s0*s1, 12]");
  CHECK(status(call("aten.view.default", {turned, sizes({-1, 12})})) == Inference::Unknown);
}

TEST_CASE_FIXTURE(Inferred, "what depends on a symbol's value is unknown") {
  const Datum x = tensor({length});
  CHECK(status(call("aten.add.Tensor", {x, tensor({4})})) == Inference::Unknown);
  CHECK(status(call("aten.view.default", {x, sizes({-1, 2})})) == Inference::Unknown);
  CHECK(status(call("aten.unbind.int", {x})) == Inference::Unknown);
  CHECK(results.empty());
}

TEST_CASE_FIXTURE(Inferred, "huge sizes neither throw nor exhaust memory") {
  const Datum x = tensor({std::int64_t{1} << 61});
  CHECK(status(call("aten.unbind.int", {x})) == Inference::Unknown);
  CHECK(status(call("aten.repeat.default", {x, sizes({16})})) == Inference::Unknown);
}

TEST_CASE_FIXTURE(Inferred, "only a lone element crosses from the CPU to another device") {
  const Device gpu = Device::named("cuda:0").value();
  const Datum x = value(types.contiguous(DType::Float32, std::array{Size(4)}, gpu));
  CHECK(only(call("aten.mul.Tensor", {tensor({}), x})).device == gpu);
  CHECK(status(call("aten.mul.Tensor", {tensor({4}), x})) == Inference::Invalid);
  CHECK(status(call("aten.add_.Tensor", {tensor({}), x})) == Inference::Invalid);
  CHECK(status(call("aten.cat.default", {list({x, tensor({4})})})) == Inference::Invalid);
  CHECK(only(call("aten.copy_.default", {tensor({4}), x})).device.is_cpu());
  CHECK(only(call("aten.zeros_like.default", {x})).device == gpu);
  CHECK(only(call("aten.type_as.default", {tensor({4}), x})).device == gpu);
}

TEST_CASE_FIXTURE(Inferred, "scalar ops compute on expressions") {
  const Datum size = value(&only(call("aten.sym_size.int", {tensor({length}), n(-1)})));
  CHECK(only(call("operator.mul", {size, n(3)})).scalar == length * 3);
  CHECK(only(call("operator.sym_max", {size, n(1)})).scalar == length);
  CHECK(status(call("operator.floordiv", {size, n(0)})) == Inference::Unknown);
  CHECK(status(call("operator.add", {size, Datum::real(0.5)})) == Inference::Unknown);
  CHECK(only(call("operator.truediv", {size, n(2)})).kind == Type::Kind::Float);
  const Type& large = only(call("operator.ge", {size, n(2)}));
  CHECK(large.kind == Type::Kind::Bool);
  CHECK(holds(large.scalar) == Truth::True);
  CHECK(holds(only(call("operator.sym_not", {value(&large)})).scalar) == Truth::False);
  CHECK(holds(only(call("operator.lt", {size, n(5)})).scalar) == Truth::Unknown);
}

TEST_CASE_FIXTURE(Inferred, "an assertion on strides is known only if it holds") {
  const auto stride_is = [&](Size actual, Size wanted) {
    return status(call("aten._assert_tensor_metadata.default",
                       {strided({4}, {actual}), Datum::none(), sizes({wanted})}));
  };
  CHECK(stride_is(2, 2) == Inference::Known);
  CHECK(stride_is(2, 1) == Inference::Invalid);
  CHECK(stride_is(length, 2) == Inference::Unknown);
}

TEST_CASE_FIXTURE(Inferred, "a mask that may be learned leaves the layout of attention open") {
  const Datum heads = strided({2, 2, 16, 8}, {256, 8, 16, 1});
  const auto attend = [&](DType mask) {
    return call("aten.scaled_dot_product_attention.default",
                {heads, heads, heads, tensor({16, 16}, mask)});
  };
  CHECK(&only(attend(DType::Bool)) == &heads.type());
  CHECK(status(attend(DType::Float32)) == Inference::Unknown);
}

TEST_CASE_FIXTURE(Inferred, "a join of half a million operands") {
  const std::vector<Datum> operands(500'000, tensor({2, 3}));
  CHECK(describe(only(call("aten.cat.default", {list(operands)}))) == "float32[1000000, 3]");
}

}  // namespace
}  // namespace reknit::engine
