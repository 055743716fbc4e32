#include <doctest/doctest.h>

#include "reknit/error.h"
#include "tests/unit/syntax/parsing.h"

namespace reknit::dsl::testing {
namespace {

/// The statement starts at line 2, column 2.
std::string mistake_in(const std::string& statement) {
  return mistakes("def f():\n " + statement + "\n");
}

std::string rendered(std::string text, Span span, std::string message = "no") {
  return render(
      {Diagnostic::Severity::Error, source_of(std::move(text)), span, std::move(message)});
}

TEST_CASE("Python that the language lacks is named") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"y = lambda a: a", "2:6: the language has no `lambda`"},
      {"if a:\n  b = 1", "2:2: the language has no `if` statement"},
      {"for a in b:\n  c", "2:2: the language has no `for` statement"},
      {"while a: b", "2:2: the language has no `while` statement"},
      {"y = {'a': 1}", "2:6: the language has no dicts"},
      {"y = f'{a}'", "2:7: the language has no f-strings"},
      {"'''Doc.'''", "2:2: the language has no triple-quoted strings"},
      {"y += 1", "2:4: the language has no `+=`"},
      {"y //= 1", "2:4: the language has no `//=`"},
      {"y **= 1", "2:4: the language has no `**=`"},
      {"y = a @ b", "2:8: the language has no `@` operator"},
      {"f(a && b)", "2:6: the language has no `&&` operator"},
      {"f(a ^ b)", "2:6: the language has no `^` operator"},
      {"f(**k)", "2:4: the language has no `**` unpacking"},
      {"a; b", "2:3: the language has no `;`"},
      {"assert a, b", "2:10: expected the end of the line"},
      {"def g(): a", "2:2: `def` belongs at the top level"},
      {"a = b = c", "2:8: `=` cannot stand here"},
      {"[a for a in b for c in d]", "2:16: a comprehension has one `for`"},
      {"f(a, b for b in c)", "2:9: a comprehension has one `for`, and needs brackets"},
  };
  for (const auto& [statement, message] : cases) {
    const std::string found = mistake_in(statement);
    CHECK(found.substr(0, message.size()) == message);
    CHECK(found.find('\n') == std::string::npos);
  }
  CHECK(mistakes("class A:\n  pass") == "1:1: the language has no `class` statement");
  CHECK(mistakes("from a import b").starts_with("1:1: the language has no `from ... import`"));
  CHECK(mistakes("def f() -> int: a").starts_with("1:9: the language has no return annotations"));
}

TEST_CASE("malformed lines") {
  CHECK(mistake_in("y = f(a b)") == "2:10: expected `,` or `)`, found `b`");
  CHECK(mistake_in("y = a +") == "2:9: expected an expression before the end of the line");
  CHECK(mistake_in("y = a if b") == "2:12: expected `else` before the end of the line");
  CHECK(mistake_in("y = f(a]") == "2:9: expected `)`, found `]`");
  CHECK(mistake_in("y = a)") == "2:7: this `)` closes nothing");
  CHECK(mistake_in("y = 'a") == "2:6: this string is not closed on its line");
  CHECK(mistake_in("y = in") ==
        "2:6: expected an expression, found `in`, which is a reserved word");
  CHECK(mistake_in("f(k=1, 2)") == "2:9: a positional argument cannot follow a keyword argument");
  CHECK(mistake_in("f(a.b := 1)") == "2:4: `:=` needs a name on its left");
  CHECK(mistake_in("(*a)") == "2:3: `*` unpacks only into a list, a tuple or a call");
  CHECK(mistake_in("18446744073709551616") == "2:2: this number does not fit in 64 bits");
  CHECK(mistake_in("1e999") == "2:2: this number does not fit in 64 bits");
  CHECK(mistake_in("0x1F").starts_with("2:2: malformed number"));
  CHECK(mistake_in("1e").starts_with("2:2: malformed number"));
  CHECK(mistake_in("007") == "2:2: an integer cannot begin with a zero");
  CHECK(mistake_in(R"('é\q')").starts_with("2:4: unknown escape"));
  CHECK(mistake_in(R"('\ud800')").starts_with("2:3: this escape needs"));
  CHECK(
      mistake_in("y = a − b").starts_with("2:8: expected the end of the line, found `−` (U+2212)"));
  CHECK(mistakes("rlue r:\n  match: a").ends_with("did you mean `rule`?"));
  CHECK(mistakes("rule r:\n  when: a") ==
        "2:3: expected `match:`, `where:`, `rewrite:` or `example:`, found `when`");
}

TEST_CASE("indentation and encoding") {
  CHECK(mistakes("rule r:\n") == "1:7: expected an indented block below this `:`");
  CHECK(mistakes("  option a = 1") == "1:1: a declaration cannot be indented");
  CHECK(mistakes("def f():\n    a\n  b") == "3:1: this indentation matches no line above");
  CHECK(mistakes("def f():\n  a\n    b").starts_with("3:1: unexpected indentation"));
  CHECK(mistakes("def f():\n    a\n\tb") == "3:1: the indentation mixes tabs and spaces");
  CHECK(mistakes("rule r:\n\tmatch:\n\t  a") == "3:1: the indentation mixes tabs and spaces");
  CHECK(mistakes("# é\xFF") == "1:4: the file is not valid UTF-8");
  CHECK(mistakes("# \xC0\x80") == "1:3: the file is not valid UTF-8");
  CHECK(mistakes(std::string("\n#\0", 3)) ==
        "2:2: the file holds a NUL byte; it must be UTF-8 text");
}

TEST_CASE("all mistakes are reported, in order, and sound declarations are kept") {
  Diagnostics diagnostics;
  const syntax::File file = parse(source_of(R"(rule a
    match:
        y = f(x x)
        z = g(y,
    rewrite: y = +x
option kept = 1
@ 1
)"),
                                  diagnostics);
  REQUIRE(file.declarations.size() == 1);
  CHECK(file.declarations[0].name.text == "kept");
  std::string places;
  try {
    diagnostics.throw_if_errors();
  } catch (const Error& error) {
    std::istringstream lines(error.what());
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("t.rules:")) places += line.substr(8, line.find(' ') - 7);
    }
  }
  CHECK(places == "1:7: 3:17: 4:14: 5:18: 7:3: ");
}

TEST_CASE("depth is limited, and width is not") {
  for (const std::string& deep :
       {repeated("(", 100'000), repeated("-", 100'000) + "a", repeated("not ", 100'000) + "a",
        repeated("a + ", 100'000) + "a", repeated("a ** ", 100'000) + "a",
        repeated("a < ", 100'000) + "a", repeated("a if a else ", 100'000) + "a",
        "a" + repeated(".b", 100'000), "a" + repeated("()", 100'000)}) {
    CHECK(mistake_in(deep).find("more than 100 levels deep") != std::string::npos);
  }
  CHECK(mistake_in(repeated("f(", 99) + "a" + repeated(")", 99)).empty());
  CHECK(mistake_in(repeated("a + ", 99) + "a").empty());
  CHECK(!mistake_in(repeated("a + ", 100) + "a").empty());
  CHECK(mistake_in("[" + repeated("a, ", 100'000) + "]").empty());
  CHECK(mistake_in(repeated("(a < ", 40) + "a" + repeated(" < a)", 40)).find("chained") !=
        std::string::npos);
}

TEST_CASE("the caret stands under the span") {
  CHECK(rendered("a\nb = cd\n", {6, 8}) == "t.rules:2:5: error: no\nb = cd\n    ^~");
  CHECK(rendered("\t'é日' x", {9, 10}) == "t.rules:1:7: error: no\n    'é日' x\n          ^");
  CHECK(rendered("ab", {2, 2}) == "t.rules:1:3: error: no\nab\n  ^");
  CHECK(rendered("ab\ncd", {1, 5}) == "t.rules:1:2: error: no\nab\n ^");
  CHECK(rendered("\x1b\xFF x", {3, 4}, "a\x1b") ==
        "t.rules:1:4: error: a<U+001B>\n<U+001B><FF> x\n             ^");
  CHECK(rendered(std::string(100'000, 'a'), {50'000, 50'001}).size() < 500);
}

TEST_CASE("a repeated diagnostic is dropped, and a warning is no error") {
  const SourcePtr source = source_of("a");
  Diagnostics diagnostics;
  diagnostics.add({Diagnostic::Severity::Warning, source, {0, 1}, "odd"});
  diagnostics.add({Diagnostic::Severity::Warning, source, {0, 1}, "odd"});
  CHECK(diagnostics.all().size() == 1);
  CHECK_NOTHROW(diagnostics.throw_if_errors());
}

}  // namespace
}  // namespace reknit::dsl::testing
