#include <limits>

#include <doctest/doctest.h>

#include "tests/unit/ops_table/calls.h"

namespace reknit::engine {
namespace {

constexpr std::int64_t kOpenEnd = std::numeric_limits<std::int64_t>::max();

class Spellings : public Calls {
 public:
  /// The arguments after the first, once `respell` has seen them.
  template <class Respell>
  std::string after(Respell respell, Bound bound) {
    respell(bound.op, bound.arguments, arena);
    return to_string(Datum::list(Arguments(bound.arguments).subspan(1)));
  }
};

TEST_CASE("arguments are placed as Python places them") {
  const Op& add = builtin_op("aten.add.Tensor");
  const auto place = [&](std::size_t positional, const std::vector<std::string_view>& keywords) {
    return place_arguments(add, positional, keywords);
  };
  CHECK(place(0, {"other", "input"}).sources == std::vector{1, 0, Placement::kOmitted});
  CHECK(place(2, {"alpha"}).problem.empty());
  CHECK(place(3, {}).problem == "`add` takes at most 2 positional arguments, not 3");
  CHECK(place(1, {}).problem == "`add` needs the argument `other`");
  CHECK(place(2, {"other"}).problem == "`add` is given `other` twice");
  CHECK(place(2, {"alpah"}).problem == "`add` has no argument `alpah`; did you mean `alpha`?");
  CHECK(place_arguments(add, 1, {}, true).problem.empty());
}

TEST_CASE_FIXTURE(Spellings, "static arguments get one spelling") {
  const Datum x = tensor({4, 6});
  const auto normal = [&](std::string_view name, std::vector<Datum> arguments) {
    return after(normalize, call(name, std::move(arguments)));
  };
  CHECK(normal("aten.slice.Tensor", {x, n(-1), n(-2), n(kOpenEnd)}) == "[1, 4, 6, 1]");
  CHECK(normal("aten.slice_copy.Tensor", {x, n(0), n(3), n(1)}) == "[0, 3, 3, 1]");
  CHECK(normal("aten.slice.Tensor", {x, n(0), Datum::integer(-kOpenEnd - 1)}) == "[0, 0, 4, 1]");
  CHECK(normal("aten.select.int", {x, n(-1), n(-1)}) == "[1, 5]");
  CHECK(normal("aten.view.default", {x, sizes({-1, 3})}) == "[[8, 3]]");
  CHECK(normal("aten.unflatten.int", {x, n(-1), sizes({2, -1})}) == "[1, [2, 3]]");
  CHECK(normal("aten.expand.default", {x, sizes({2, -1, -1})}) == "[[2, 4, 6], False]");
  CHECK(normal("aten.stack.default", {list({x, x}), n(-1)}) == "[2]");
  CHECK(normal("aten.cat.default", {list({tensor({0}), x}), n(-1)}) == "[1]");
  CHECK(normal("aten.sum.dim_IntList", {x, n(-1)}) == "[[1], False, None]");
  CHECK(normal("aten.dropout.default", {x, n(0), Datum::boolean(false)}) == "[0.0, False]");

  SUBCASE("unless they are out of range, or only look like dimensions") {
    CHECK(normal("aten.select.int", {x, n(0), n(-5)}) == "[0, -5]");
    CHECK(normal("aten.select.int", {x, n(-3), n(-1)}) == "[-3, -1]");
    CHECK(normal("aten.view.default", {x, sizes({-1, 5})}) == "[[-1, 5]]");
    CHECK(normal("aten.view.default", {x, sizes({-1, kOpenEnd, 4})}).starts_with("[[-1, "));
    CHECK(normal("aten.tile.default", {x, sizes({-1})}) == "[[-1]]");
    CHECK(normal("aten._weight_norm.default", {x, x, n(-1)}).ends_with("-1]"));
  }
}

TEST_CASE_FIXTURE(Spellings, "symbolic spellings are for rules, and are undone for the graph") {
  const Datum x = tensor({length, 6});
  const auto round_trip = [&](Bound bound, std::string_view resolved) {
    CHECK(normalize(bound.op, bound.arguments, arena));
    const std::string stored = after(normalize, bound);
    CHECK(after(resolve, bound) == resolved);
    resolve(bound.op, bound.arguments, arena);
    CHECK(after(make_implicit, bound) == stored);
  };
  round_trip(call("aten.slice.Tensor", {x, n(0), n(-2), n(kOpenEnd)}), "[0, s1 - 2, s1, 1]");
  round_trip(call("aten.slice.Tensor", {x, n(0), n(0), n(4)}), "[0, 0, Min(4, s1), 1]");
  round_trip(call("aten.select.int", {x, n(0), n(-2)}), "[0, s1 - 2]");
  round_trip(call("aten.view.default", {x, sizes({-1, 3})}), "[[2*s1, 3]]");
  round_trip(call("aten.expand.default", {x, sizes({-1, 6})}), "[[s1, 6], False]");

  // With no elements, -1 could be anything; and `s1 - 3` might count from the end.
  CHECK(after(make_implicit, call("aten.view.default", {tensor({batch, 0}), sizes({batch, 0})})) ==
        "[[s0, 0]]");
  CHECK(after(make_implicit, call("aten.select.int", {x, n(0), n(length - 3)})) == "[0, s1 - 3]");
}

}  // namespace
}  // namespace reknit::engine
