#include "dsl/format/format.h"

#include <random>

#include <doctest/doctest.h>

#include "reknit/error.h"
#include "tests/unit/syntax/parsing.h"

namespace reknit::dsl::testing {
namespace {

/// Also checks that formatting again changes nothing.
std::string formatted(std::string text) {
  std::string result = format(source_of(std::move(text)));
  CHECK(format(source_of(result)) == result);
  return result;
}

std::string formatted_statement(const std::string& text) {
  const std::string head = "def f():\n    ";
  const std::string result = formatted(head + text);
  return result.substr(head.size(), result.size() - head.size() - 1);
}

TEST_CASE("canonical files stay as they are") {
  for (const char* name : {"tour.rules", "tour.graph", "../text/features.graph"}) {
    const std::string text = fixture(name);
    REQUIRE(!text.empty());
    CHECK(formatted(text) == text);
  }
  CHECK(formatted(" \n\n").empty());
}

TEST_CASE("a file of comments needs no final newline") {
  CHECK(formatted("# One.") == "# One.\n");
  CHECK(formatted("# One,\n# two.") == "# One,\n# two.\n");
}

TEST_CASE("spacing") {
  CHECK(formatted_statement("y=f ( a,- b , * c , k = - 1,... )") == "y = f(a, -b, *c, k=-1, ...)");
  CHECK(formatted_statement("return(a|b) (x) . t ( ) [ 0 ]*-2**n") ==
        "return (a | b)(x).t()[0] * -2 ** n");
  CHECK(formatted_statement("[ * xs [ k + 1 : - 1 : 2 ] , xs[k+1], xs[:, : k] ]") ==
        "[*xs[k+1:-1:2], xs[k + 1], xs[:, :k]]");
  CHECK(formatted_statement("all(n:=p for p in[1]if not(p)and p is  not-1)") ==
        "all(n := p for p in [1] if not (p) and p is not -1)");
  CHECK(formatted_statement("x :t [ ]=random . from (1 . real,1e-5)") ==
        "x: t[] = random.from(1 .real, 1e-5)");
  CHECK(formatted("@ approx\ndef f(a:int=1,b = 2) :return a") ==
        "@approx\ndef f(a: int = 1, b=2): return a\n");
}

TEST_CASE("line breaks inside brackets stay") {
  CHECK(formatted_statement("f(a,\nb, [ #why\n c,\n\n  # last\n   ])") ==
        "f(a,\n      b, [  #why\n          c,\n          # last\n      ])");
  CHECK(formatted_statement("a+\\\nb") == "a + \\\n            b");
}

TEST_CASE("indentation, comments and blank lines") {
  CHECK(formatted("\xEF\xBB\xBF\n# File. \r\n\r\n\r\n@cheaper\n\nrule a:\n\n\tmatch:y=f(x)#m\n# "
                  "w\n\twhere:\n\t\tp\n\t\t# q\n"
                  "\t# r\n\trewrite:y=x\n\t# end\n# B.\nrule b:\n match: y\n where:p") == R"(# File.

@cheaper

rule a:
    match:   y = f(x)  #m
    # w
    where:
        p
        # q
    # r
    rewrite: y = x
    # end

# B.
rule b:
    match: y
    where: p
)");
}

TEST_CASE("a file with a syntax error is not formatted") {
  CHECK_THROWS_WITH_AS(format(source_of("option a =")), doctest::Contains("t.rules:1:11: error"),
                       Error);
}

TEST_CASE("a damaged file is either refused or formatted without loss") {
  const std::string tour = fixture("tour.rules");
  const std::vector<std::string> pieces = {"\n", " ", "\t",    "\\\n", "#",    "(",      ")", "[",
                                           "]",  ":", ",",     "-",    "*",    ".",      "1", "=",
                                           "'",  "@", " not ", "\xC3", "\n\n", "\n#c\n", ""};
  std::mt19937 random(1 + doctest::getContextOptions()->rand_seed);
  int accepted = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string text = tour;
    text.replace(random() % text.size(), random() % 3, pieces[random() % pieces.size()]);
    if (!mistakes(text).empty()) continue;
    ++accepted;
    CAPTURE(text);
    REQUIRE_NOTHROW(formatted(text));
  }
  CHECK(accepted > 300);
}

}  // namespace
}  // namespace reknit::dsl::testing
