#include <algorithm>
#include <set>
#include <thread>

#include <doctest/doctest.h>

#include "reknit/error.h"
#include "tests/unit/ops_table/calls.h"

namespace reknit::engine {
namespace {

std::vector<const Op*> every_op() {
  std::vector<const Op*> ops;
  for (const std::string_view space : {"aten", "prims", "quantized_decomposed", "operator"}) {
    for (const std::string_view base : op_names(space)) {
      std::ranges::copy_if(overloads_of(space, base), std::back_inserter(ops),
                           [&](const Op* op) { return op->base == base; });
    }
  }
  return ops;
}

TEST_CASE("every schema parses, and is found by its name and by its target") {
  const std::vector<const Op*> ops = every_op();
  CHECK(ops.size() > 2000);
  std::set<std::uint32_t> ids;
  for (const Op* op : ops) {
    CHECK(find_op(op->name()) == op);
    CHECK(find_target(op->target) == op);
    CHECK(ids.insert(op->id).second);
  }
  CHECK(find_op("aten.add") == nullptr);
  CHECK(find_op("operator") == nullptr);
  CHECK(find_target("torch.ops.mylib.thing.default") == nullptr);
  CHECK(find_target("torch.sym_max")->name() == "operator.sym_max");
}

TEST_CASE("threads that ask for one op get one object") {
  std::array<const Op*, 4> found{};
  std::vector<std::jthread> threads;
  threads.reserve(found.size());
  for (const Op*& op : found) threads.emplace_back([&op] { op = find_op("aten.erf.out"); });
  threads.clear();
  CHECK(std::ranges::count(found, &builtin_op("aten.erf.out")) == 4);
}

TEST_CASE("defaults are spelled as arguments are") {
  const auto default_of = [](std::string_view name, std::string_view parameter) {
    const Op& op = builtin_op(name);
    return to_string(op.parameters[op.position_of(parameter).value()].default_value.value());
  };
  CHECK(default_of("aten.contiguous.default", "memory_format") == "contiguous_format");
  CHECK(default_of("aten.randperm.default", "dtype") == "int64");
  CHECK(default_of("aten.max_pool2d.default", "dilation") == "[1, 1]");
  CHECK(default_of("aten.max_pool2d.default", "stride") == "[]");
  CHECK(default_of("aten.layer_norm.default", "eps") == "1e-05");
  CHECK(default_of("aten.gelu.default", "approximate") == "\"none\"");
}

TEST_CASE("twins pair up") {
  for (const Op* op : every_op()) {
    if (!op->is(Trait::ViewCopy)) continue;
    CAPTURE(op->target);
    REQUIRE(viewing_twin(*op) != nullptr);
    CHECK(copying_twin(*viewing_twin(*op)) == op);
  }
  CHECK(copying_twin(builtin_op("aten.index.Tensor")) == nullptr);
  CHECK(viewing_twin(builtin_op("aten._to_copy.default")) == nullptr);
  CHECK(functional_twin(builtin_op("aten.add_.Tensor"))->name() == "aten.add.Tensor");
  CHECK(functional_twin(builtin_op("aten.pow_.Scalar"))->name() == "aten.pow.Tensor_Scalar");
  CHECK(functional_twin(builtin_op("aten.__iand__.Tensor"))->name() == "aten.__and__.Tensor");
  CHECK(functional_twin(builtin_op("aten.add.out")) == nullptr);
}

TEST_CASE_FIXTURE(Calls, "the first overload that fits is the one that export emits") {
  const auto chosen = [](std::string_view base, const std::vector<Datum>& given) -> std::string {
    for (const Op* op : overloads_of("aten", base)) {
      if (!place_arguments(*op, given.size(), {}).problem.empty()) continue;
      if (fits(*op, call(op->name(), given).arguments)) return op->base + '.' + op->overload;
    }
    return "none";
  };
  const Datum x = tensor({4});
  CHECK(chosen("add", {x, n(1)}) == "add.Tensor");
  CHECK(chosen("div", {x, n(2)}) == "div.Tensor");
  CHECK(chosen("eq", {x, n(1)}) == "eq.Scalar");
  CHECK(chosen("pow", {x, n(2)}) == "pow.Tensor_Scalar");
  CHECK(chosen("pow", {n(2), x}) == "pow.Scalar");
  CHECK(chosen("where", {x, x, n(0)}) == "where.ScalarOther");
  CHECK(chosen("masked_fill", {x, x, n(0)}) == "masked_fill.Scalar");
  CHECK(chosen("clamp", {x, n(0)}) == "clamp.default");
  CHECK(chosen("split", {x, n(2)}) == "split.Tensor");
  CHECK(chosen("split", {x, sizes({1, 3})}) == "split_with_sizes.default");
  CHECK(chosen("squeeze", {x, n(0)}) == "squeeze.dim");
  CHECK(chosen("view", {x, sizes({4})}) == "view.default");
  CHECK(chosen("view", {x, Datum::of(DType::Int32)}) == "view.dtype");
  CHECK(chosen("relu", {n(1)}) == "none");
}

TEST_CASE("traits") {
  const auto is = [](std::string_view name, Trait trait) { return builtin_op(name).is(trait); };
  CHECK(is("aten.detach_.default", Trait::Mutating));
  CHECK(!is("aten.detach_.default", Trait::Reshaping));
  CHECK(is("aten.transpose_.default", Trait::Reshaping));
  CHECK(is("aten.permute.default", Trait::ReadsNoData));
  CHECK(!is("aten.reshape.default", Trait::ReadsNoData));
  CHECK(!is("aten.narrow.Tensor", Trait::ReadsNoData));
  CHECK(!is("aten.slice_scatter.default", Trait::ViewCopy));
  CHECK(!is("aten.maximum.default", Trait::Commutative));
  CHECK(!is("aten.equal.default", Trait::Pointwise));
  CHECK(!is("aten.unbind.int", Trait::Core));
  for (const char* name : {"aten.as_strided.default", "aten.as_strided_copy.default",
                           "aten.view.dtype", "aten.sym_storage_offset.default"}) {
    CHECK(is(name, Trait::SeesStorage));
  }
  CHECK(!has_inference(builtin_op("aten.sym_stride.int")));
  CHECK(layout_need(builtin_op("aten.sym_stride.int")) == LayoutNeed::Strides);
}

TEST_CASE("a declared op is interned, and stays out of the table") {
  constexpr std::string_view kSchema =
      "my::f.x(Tensor(a!) x, Tensor?[] y, SymInt[2]? z=None, *, str s='a,b', float e=1) -> ()";
  const std::shared_ptr<const Op> owner = declare_op(kSchema);
  const Op& op = *owner;
  CHECK(declare_op(kSchema).get() == &op);
  CHECK(op.target == "torch.ops.my.f.x");
  CHECK(find_op("my.f.x") == nullptr);
  CHECK(op.is(Trait::Mutating));
  CHECK(op.parameters[1].type ==
        SchemaType{.base = SchemaType::Base::Tensor, .list = true, .optional_items = true});
  CHECK(op.parameters[2].type == SchemaType{.base = SchemaType::Base::Int,
                                            .optional = true,
                                            .list = true,
                                            .symbolic = true,
                                            .fixed_length = 2});
  CHECK(op.parameters[3].keyword_only);
  CHECK(op.parameters[3].default_value == Datum::string("a,b"));
  CHECK(op.parameters[4].default_value == Datum::real(1));
}

TEST_CASE("a malformed schema is an error with its cause") {
  for (const auto& [schema, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"f(Tensor x) -> Tensor", "expected `::` after the namespace at character 2"},
           {"(Tensor x) -> Tensor", "expected a name such as `mylib::my_op` at character 1"},
           {"a::f(Tensor x)", "expected `->` at character 15"},
           {"a::f(Tensor) -> Tensor", "expected a name at character 12"},
           {"a::f(Tenser x) -> Tensor", "unknown type `Tenser`"},
           {"a::f(int x, int x) -> Tensor", "two parameters are named `x`"},
           {"a::f(int x=0.5) -> Tensor", "the default of `x` does not fit its type"},
           {"a::f(str x='a) -> Tensor", "expected a default value at character 12"},
           {"a::f() -> Tensor y z", "expected the end of the schema at character 20"}}) {
    const char* text = schema;
    const char* message = cause;
    CHECK_THROWS_WITH_AS(declare_op(text), message, Error);
  }
}

TEST_CASE("opaque ops are interned by their spelling") {
  const Op& cond = opaque_op("torch.ops.higher_order.cond", {{.name = ""}}, {{}});
  CHECK(cond.is(Trait::HigherOrder));
  CHECK(cond.name() == "higher_order.cond");
  CHECK(&opaque_op("torch.ops.higher_order.cond", {{.name = ""}}, {{}}) == &cond);
  CHECK(&opaque_op("torch.ops.higher_order.cond", {{.name = "x"}}, {{}}) != &cond);
}

}  // namespace
}  // namespace reknit::engine
