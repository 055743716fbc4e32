#include <stdexcept>

#include "tests/unit/api/fixtures.h"

namespace reknit::testing {
namespace {

using HostValues = std::vector<HostValue>;

std::size_t firings_where(const std::string& condition,
                          std::map<std::string, HostFunction> functions) {
  std::string text;
  for (const auto& [name, function] : functions) text += "extern def " + name + "(a)\n";
  text += "rule r:\n    match: y = neg(neg(x))\n    where: " + condition + "\n    rewrite: y = x\n";
  Program program = Program::parse(kNegations);
  const Options options{
      .rule_texts = {{"mine", text}}, .only = {"mine"}, .functions = std::move(functions)};
  return Optimizer(options).run(program).fired.size();
}

TEST_CASE("a function of the host takes and gives plain values") {
  HostValues seen;
  const HostFunction echo = [&](const HostValues& arguments) { return (seen = arguments).front(); };
  const std::string values = R"([x.shape, x.dtype, "text", 1.5, True, None])";
  CHECK(firings_where("echo(" + values + ") == " + values, {{"echo", echo}}) == 1);
  const HostValues items{HostValue(HostValues{std::int64_t{4}}),
                         DTypeName{"float32"},
                         std::string("text"),
                         1.5,
                         true,
                         {}};
  CHECK((seen.size() == 1 && std::get<HostValues>(seen.front()) == items));
  CHECK(firings_where("echo(False)", {{"echo", echo}}) == 0);
}

TEST_CASE("an object of the host is handed on and compared by its address") {
  using Handle = std::shared_ptr<const void>;
  const std::vector<Handle> objects{std::make_shared<int>(), std::make_shared<int>()};
  const HostFunction make = [&](const HostValues& arguments) {
    return objects.at(static_cast<std::size_t>(std::get<std::int64_t>(arguments.front())));
  };
  const HostFunction is_first = [&](const HostValues& arguments) {
    return std::get<Handle>(arguments.front()) == objects.front();
  };
  CHECK(firings_where("is_first(make(0)) and make(1) == make(1) and make(0) != make(1)",
                      {{"make", make}, {"is_first", is_first}}) == 1);
}

TEST_CASE("what a function of the host throws ends the run") {
  const HostFunction fail = [](const HostValues&) -> HostValue { throw std::range_error("no"); };
  CHECK_THROWS_AS(firings_where("fail(1)", {{"fail", fail}}), std::range_error);
  const HostFunction misname = [](const HostValues&) { return DTypeName{"float33"}; };
  CHECK(error_of([&] { firings_where("f(1) == 1", {{"f", misname}}); }) ==
        doctest::Contains("which is no dtype"));
}

}  // namespace
}  // namespace reknit::testing
