#include <algorithm>

#include "engine/ops/op_table.h"
#include "tests/unit/eval/text_region.h"

namespace reknit::engine {
namespace {

std::string values_of(const std::string& text) { return spelled(TextRegion(text).run()); }

/// The op of the only node that fails, if it fails in this way.
std::string failing_op(const TextRegion& text, const Evaluation& evaluation,
                       EvalFailure::Kind kind) {
  REQUIRE(evaluation.failures.size() == 1);
  const EvalFailure& failure = evaluation.failures.front();
  return failure.kind == kind ? text.graph().op(failure.node).base : failure.reason;
}

TEST_CASE("a write through a view reaches its base, but not an earlier copy") {
  CHECK(values_of(R"(graph main():
    z = zeros([2, 3], dtype=int64)
    before = clone(z)
    fill_(select(z, 0, 1), 7)
    add_(slice(t(z), 0, 0, 1), 1)
    return z, before
)") == "[1, 0, 0, 8, 7, 7] [0, 0, 0, 0, 0, 0]");
}

TEST_CASE("reshape and to alias exactly when they do in PyTorch") {
  CHECK(values_of(R"(graph main():
    z = zeros([2, 2], dtype=int64)
    add_(reshape(z, [4]), 1)
    add_(reshape(t(z), [4]), 10)
    add_(to(z, int64), 100)
    add_(to(z, int32), 1000)
    add_(view_copy(z, [4]), 10000)
    return z
)") == "[101, 101, 101, 101]");
}

TEST_CASE("a lifted constant is copied before it is detached") {
  CHECK(values_of(R"(graph main(c: int64[2] = constant([1, 2])):
    return add_(detach_(lift_fresh_copy(c)), 1), c
)") == "[2, 3] [1, 2]");
}

TEST_CASE("a scatter into a view keeps the storage around it") {
  CHECK(values_of(R"(graph main():
    odd = slice(arange(4), 0, 1, 4, 2)
    updated = select_scatter(odd, full([], 9), 0, 0)
    all: int64[4] = as_strided(updated, [4], [1], 0)
    return all
)") == "[0, 9, 2, 3]");
}

TEST_CASE("a given storage is written in a private copy, which tied tensors share") {
  const TextRegion text(R"(graph main(
    w: int64[2] = constant([1, 2]), tied: int64[2] = constant(tied=w)):
    mul_(w, 5)
    return w, add(tied, 1)
)");
  CHECK(spelled(text.run()) == "[5, 10] [6, 11]");
  CHECK(spelled(text.region.given.front().contents) == "[1, 2]");
}

TEST_CASE("a write is declined if it overlaps what it reads, and not if they only interleave") {
  const auto adding = [](const std::string& target, const std::string& source) {
    return values_of("graph main():\n    a = arange(4)\n    add_(slice(a, 0, " + target +
                     "), slice(a, 0, " + source + "))\n    return a\n");
  };
  CHECK(adding("1, 4", "0, 3") == "-");
  CHECK(adding("0, 4, 2", "1, 4, 2") == "[1, 1, 5, 3]");
  CHECK(adding("0, 3", "0, 3") == "[0, 2, 4, 3]");
}

TEST_CASE("results are dense in the wanted strides, each in a storage of its own") {
  TextRegion text(R"(graph main(w: int64[2, 3] = constant([1, 2, 3, 4, 5, 6])):
    doubled = mul(w, 2)
    return doubled, doubled, view(w, [6]), expand(select(w, 1, 0), [2, 2])
)");
  text.region.wanted[0].strides = {1, 2};
  const Evaluation evaluation = text.run();
  const Tensor& by_columns = tensor_at(evaluation, 0);
  CHECK(spelled(by_columns) == spelled(tensor_at(evaluation, 1)));
  CHECK(spelled(Tensor(by_columns.blob(), DType::Int64, {6}, {1})) == "[2, 8, 4, 10, 6, 12]");
  CHECK(tensor_at(evaluation, 2).blob()->bytes().data() !=
        std::get<Tensor>(text.region.given[0].contents).blob()->bytes().data());
  CHECK(tensor_at(evaluation, 3).blob()->size() == 4 * sizeof(std::int64_t));

  text.region.wanted[0].strides = {4, 1};
  CHECK(failing_op(text, text.run(), EvalFailure::Kind::Unsupported) == "mul");
}

TEST_CASE("only what depends on a failure is missing") {
  const TextRegion text(R"(graph main(w: int64[2] = constant([4, 0])):
    bad = floor_divide(w, w)
    return add(bad, 1), neg(w), zeros_like(bad)
)");
  const Evaluation evaluation = text.run();
  CHECK(spelled(evaluation) == "- [-4, 0] [0, 0]");
  CHECK(failing_op(text, evaluation, EvalFailure::Kind::Raises) == "floor_divide");
  CHECK(evaluation.failures.front().reason == "integer division by zero");
}

TEST_CASE("a write that is skipped spoils its whole storage from then on") {
  CHECK(values_of(R"(graph main(i: int64[1] = constant([9])):
    z = arange(3)
    early = neg(z)
    head = slice(z, 0, 0, 1)
    copy_(slice(z, 0, 2, 3), index_select(z, 0, i))
    return early, neg(z), head
)") == "[0, -1, -2] - -");
}

TEST_CASE("a write through a view that failed spoils its base") {
  CHECK(values_of(R"(symbol u0 = from_data()
graph main(i: int64[] = constant(9)):
    z = arange(3)
    n: SymInt[u0] = item(i)
    part: int64[](offset=u0) = select(z, 0, n)
    fill_(part, 7)
    return z
)") == "-");
}

TEST_CASE("scalars flow from tensors into shapes, whatever symbols are recorded") {
  const TextRegion text(R"(symbol u0 = from_data(min=0)
graph main(i: int64[] = constant(2)):
    n: SymInt[u0] = item(i)
    _assert_scalar(n >= 1, "holds")
    _assert_scalar(n >= 3, "fails")
    range: int64[u0 + 1] = arange(n + 1)
    return range, sym_size(range, 0), n == 2
)");
  const Evaluation evaluation = text.run();
  CHECK(spelled(evaluation) == "[0, 1, 2] 3 True");
  CHECK(failing_op(text, evaluation, EvalFailure::Kind::Raises) == "_assert_scalar");
}

TEST_CASE("a shape may depend on the data") {
  CHECK(values_of(R"(symbol u0 = from_data(min=0)
graph main(w: int64[4] = constant([0, 5, 0, 6])):
    found: int64[u0, 1](strides=[1, u0]) = nonzero(w)
    kept: int64[u0] = index(w, [gt(w, 0)])
    return add(found, 1), kept
)") == "[2, 4] [5, 6]");
}

TEST_CASE("a value that is not given serves only where its type is enough") {
  const TextRegion text(R"(graph main(x: int64[2]):
    return ones_like(x), sym_size(x, 0), view(x, [1, 2])
)");
  const Evaluation evaluation = text.run();
  CHECK(spelled(evaluation) == "[1, 1] 2 -");
  CHECK(failing_op(text, evaluation, EvalFailure::Kind::Unsupported) == "view");
}

TEST_CASE("recorded types are checked, not trusted") {
  CHECK(values_of(R"(graph main(w: float32[1, 1] = constant(2.0)):
    autocast: bfloat16[1, 1] = mm(w, w)
    longer: float32[99] = view(w, [1])
    beyond: float32[2] = as_strided(w, [2], [1])
    return autocast, longer, beyond
)") == "- - -");
}

TEST_CASE("intermediates are freed at their last use, and limited") {
  const TextRegion text(R"(graph main():
    chain = neg(neg(neg(neg(ones([256])))))
    return sum(chain), sum(ones([1024])), ones([1])
)");
  const Evaluation evaluation = text.run({.memory_limit = 2100});
  CHECK(spelled(evaluation) == "[256.0] - [1.0]");
  CHECK(failing_op(text, evaluation, EvalFailure::Kind::TooLarge) == "ones");
}

TEST_CASE("a huge expansion is neither stored nor summed") {
  const Evaluation evaluation = TextRegion(R"(graph main():
    huge = expand(ones([1]), [1000000000000000])
    return huge, sum(huge), select(huge, 0, 5)
)")
                                    .run();
  CHECK(spelled(evaluation) == "- - [1.0]");
  CHECK(std::ranges::count(evaluation.failures, EvalFailure::Kind::TooLarge, &EvalFailure::kind) ==
        2);
}

TEST_CASE("a sum over several dimensions, long or short, counts each element once") {
  const TextRegion text(R"(graph main():
    x = arange(720720)
    return sum(view(x, [715, 1008])), sum(view(x, [16, 9, 5, 7, 11, 13])), amax(view(x, [2, 5, -1]), [0, 2])
)");
  CHECK(spelled(text.run()) ==
        "[259718298840] [259718298840] [432431, 504503, 576575, 648647, 720719]");
}

TEST_CASE("a long running sum is right across the seams of its parts") {
  constexpr std::int64_t kLength = 270001;  // The totals of its parts are a long sum too.
  const Evaluation evaluation = TextRegion(R"(graph main():
    x = expand(arange(270001), [2, 270001])
    return cumsum(x, 1), t(cumsum(t(x), 0, dtype=float64))
)")
                                    .run();
  for (const std::size_t position : {0, 1}) {
    const Tensor& sums = tensor_at(evaluation, position);
    REQUIRE(sums.numel() == 2 * kLength);
    std::int64_t wrong = 0;
    for (std::int64_t i = 0; i < sums.numel(); ++i) {
      const std::int64_t expected = (i % kLength) * ((i % kLength) + 1) / 2;
      wrong += sums.get(i).to_double() == static_cast<double>(expected) ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("moving data keeps the payload of a signalling NaN") {
  CHECK(values_of(R"(graph main(w: float16[2] = constant(bytes="017c01fd")):
    moved = index_select(flip(cat([w, w]), [0]), 0, arange(2))
    chosen = where(ones([2], dtype=bool), moved, 0.0)
    raw: int16[2] = view.dtype(chosen, int16)
    return raw
)") == "[-767, 31745]");
}

TEST_CASE("a blob may lie at any alignment") {
  class Shifted final : public Blob {
   public:
    std::size_t size() const override { return 8; }
    std::span<const std::byte> bytes() const override { return std::span(bytes_).subspan(1); }

   private:
    alignas(8) std::array<std::byte, 9> bytes_{std::byte{9}, std::byte{3}};
  };
  TextRegion text("graph main(w: int64[1] = constant(0)):\n    return neg(w)\n");
  text.region.given[0].contents = Tensor(std::make_shared<Shifted>(), DType::Int64, {1}, {1});
  CHECK(spelled(text.run()) == "[-3]");
}

TEST_CASE("results do not depend on the number of threads") {
  const TextRegion text(R"(graph main():
    w = view(div(arange(1080000), 7777.0), [900, 1200])
    narrow = slice(w, 1, 0, 30)
    return t(w), cat([w, w]), sum(w), cumsum(w, 0), mm(narrow, t(narrow)), sin(w)
)");
  const Evaluation alone = text.run({.threads = 1});
  const Evaluation shared = text.run({.threads = 3});
  for (std::size_t i = 0; i < alone.values.size(); ++i) {
    CHECK(std::ranges::equal(tensor_at(alone, i).blob()->bytes(),
                             tensor_at(shared, i).blob()->bytes()));
  }
}

TEST_CASE("there are no kernels for effects and for other dtypes") {
  const TextRegion text(R"(graph main(x: float32[2], c: complex64[2]):
    dropout(x, 0.5, False)
    neg_(x)
    t_copy(x)
    dropout(x, 0.5, True)
    rand([2])
    n: complex64[2] = neg(c)
    to(x, float8_e4m3fn)
    x: float32[1, 2] = unsqueeze_(x, 0)
    return x
)");
  std::string answers;
  for (const NodeId node : text.region.nodes) {
    answers += has_kernel(text.graph().op(node), text.graph().arguments(node)) ? 'y' : 'n';
  }
  CHECK(answers == "yyynnnnn");
}

TEST_CASE("every kernel names an op") {
  for (const std::string_view name : kernel_names()) CHECK_MESSAGE(find_op(name), name);
}

}  // namespace
}  // namespace reknit::engine
