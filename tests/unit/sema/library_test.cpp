#include "dsl/sema/library.h"

#include <doctest/doctest.h>

namespace reknit::dsl {
namespace {

std::unique_ptr<Library> load(const char* text) {
  return load_rules(std::array{RuleFile{std::make_shared<Source>("mine.rules", text), "mine"}});
}

TEST_CASE("a name refers to its definition") {
  const std::string_view text = R"(option rank = 1
def is_small(t):
    return t.ndim <= rank
rule a:
    match:   y = neg(neg(x))
    where:   is_small(x)
    rewrite: y = x
)";
  const std::unique_ptr<Library> library = load(std::string(text).c_str());
  REQUIRE(library->diagnostics.error_count() == 0);
  const auto definition_of = [&](std::string_view use) -> std::size_t {
    for (const auto& [key, reference] : library->references) {
      if (key.second == text.rfind(use)) return reference.definition.span.begin;
    }
    return std::string_view::npos;
  };
  CHECK(definition_of("rank") == text.find("rank"));
  CHECK(definition_of("is_small") == text.find("is_small"));
  CHECK(definition_of("x\n") == text.find("x))"));
}

TEST_CASE("a declared op goes with the last library that declares it") {
  const char* text = "op \"mine::twice(Tensor x) -> Tensor\"\n";
  std::unique_ptr<Library> first = load(text);
  std::unique_ptr<Library> second = load(text);
  REQUIRE(first->custom_ops.all().size() == 1);
  CHECK(first->custom_ops.all() == second->custom_ops.all());
  const std::weak_ptr<const engine::Op> op = first->custom_ops.all()[0]->owner;
  first.reset();
  CHECK(!op.expired());
  second.reset();
  CHECK(op.expired());
}

}  // namespace
}  // namespace reknit::dsl
