#include <array>

#include <doctest/doctest.h>

#include "engine/support/utf8.h"
#include "tests/unit/syntax/parsing.h"

namespace reknit::dsl::testing {
namespace {

using syntax::Declaration;
using syntax::Expr;
using syntax::Statement;

std::string outline(const Expr& expr) {
  constexpr std::array kHeads = {"_",     "",     "",    "float:", "str:", "...",  "list",
                                 "tuple", "star", "kw:", ":=",     ".",    "call", "at",
                                 "slice", "",     "",    "",       "if",   "for"};
  std::string text = kHeads.at(static_cast<std::size_t>(expr.kind)) + expr.text;
  if (expr.kind < Expr::Kind::List) return text;
  for (const Expr& child : expr.children) text += " " + outline(child);
  return "(" + text + ")";
}

Statement statement(const std::string& text) {
  return parsed("def f():\n    " + text).declarations.at(0).body.at(0);
}

std::string tree(const std::string& text) { return outline(statement(text).value); }

TEST_CASE("operators bind as in Python") {
  CHECK(tree("a + b * c - d") == "(- (+ a (* b c)) d)");
  CHECK(tree("a // b % c / d") == "(/ (% (// a b) c) d)");
  CHECK(tree("-a ** -b ** c") == "(- (** a (- (** b c))))");
  CHECK(tree("a | b + c == d") == "(== (| a (+ b c)) d)");
  CHECK(tree("not a < b or c and d") == "(or (not (< a b)) (and c d))");
  CHECK(tree("a if b else c if d else e") == "(if a b (if c d e))");
  CHECK(tree("a not  in b") == "(not in a b)");
  CHECK(tree("a is not b") == "(is not a b)");
  CHECK(tree("a is nothing") == "(is a nothing)");
  CHECK(tree("a < b <= c != d") == "(and (and (< a b) (<= b c)) (!= c d))");
  CHECK(tree("(a < b) < c") == "(< (< a b) c)");
}

TEST_CASE("calls, lists and subscripts") {
  CHECK(tree("x.op(a, k=1, ...)") == "(call (.op x) a (kw:k 1) ...)");
  CHECK(tree("(a | b)(x,)") == "(call (| a b) x)");
  CHECK(tree("random.from(x, from=a == b)") == "(call (.from random) x (kw:from (== a b)))");
  CHECK(tree("f(n := g(x), *[a], *b[1:])") ==
        "(call f (:=n (call g x)) (star (list a)) (star (at b (slice 1 _ _))))");
  CHECK(tree("all(a for a, b in z if a if b)") == "(call all (for a (tuple a b) z a b))");
  CHECK(tree("[a for a in z]") == "(for a a z)");
  CHECK(tree("[(a for a in z)]") == "(list (for a a z))");
  CHECK(tree("(), (a), (a,), []") == "(tuple (tuple) a (tuple a) (list))");
  CHECK(tree("t[], t[a,], t[:, ::2]") ==
        "(tuple (at t (tuple)) (at t (tuple a)) (at t (tuple (slice _ _ _) (slice _ _ 2))))");
  CHECK(tree("f(a,  # why\n\n b\n) + \\\n c") == "(+ (call f a b) c)");
}

TEST_CASE("literals") {
  CHECK(statement("18446744073709551615").value.integer == UINT64_MAX);
  CHECK(statement("1_000").value.integer == 1000);
  CHECK(statement("1e-5").value.real == 1e-5);
  CHECK(statement("5e-324").value.real == 5e-324);
  CHECK(tree("1., .5, 1.E+2, 00") == "(tuple float:1. float:.5 float:1.E+2 00)");
  CHECK(statement(R"('a\'"#\n\x41\u00e9\U0001F600\\')").value.text == "a'\"#\nAé😀\\");
  for (const std::string& text :
       {std::string("a\0\x1b'\"\\é", 8), std::string("\""), std::string()}) {
    CHECK(statement(engine::quote(text)).value.text == text);
  }
}

TEST_CASE("statements") {
  CHECK(outline(statement("a, b = f(x)").target) == "(tuple a b)");
  CHECK(outline(statement("[*a, b] = f(x)").target) == "(list (star a) b)");
  CHECK(outline(statement("t.meta['k'] = v").target) == "(at (.meta t) str:k)");
  const Statement declared = statement("x: float32[4]");
  CHECK(declared.kind == Statement::Kind::Assign);
  CHECK(outline(declared.annotation) == "(at float32 4)");
  CHECK(declared.value.is(Expr::Kind::Omitted));
  CHECK(tree("x: t = a, b") == "(tuple a b)");
  CHECK(statement("del a").target.text == "a");
  CHECK(statement("return").kind == Statement::Kind::Return);
  CHECK(statement("assert a").kind == Statement::Kind::Assert);
  CHECK(tree("rule = graph(op, match)") == "(call graph op match)");
}

TEST_CASE("a span covers its construct and no more") {
  const syntax::File file = parsed("def f(): y = (a | b)( x ) * (c, d)  # note\n");
  const Statement& only = file.declarations[0].body[0];
  CHECK(file.source->text(only.span) == "y = (a | b)( x ) * (c, d)");
  CHECK(file.source->text(only.value[0].span) == "(a | b)( x )");
  CHECK(file.source->text(only.value[0][0].span) == "a | b");
  CHECK(file.source->text(only.value[1].span) == "(c, d)");
}

TEST_CASE("declarations") {
  const syntax::File file = parsed(R"(# About the file.

@cheaper

import cleanup
import "a/b.rules"
ops views = view | reshape
symbol s0
symbol s1 = size(min=2)
op "a::b(Tensor x) -> Tensor"
# One,
#   two.
@approx
@lowering
pattern p(x, n: int = 2,):
    match: y = f(x)
    where:
        a
# A stray comment.
        b
    match: y = g(x)
)");
  using enum Declaration::Kind;
  std::vector<Declaration::Kind> kinds;
  kinds.reserve(file.declarations.size());
  for (const Declaration& declaration : file.declarations) kinds.push_back(declaration.kind);
  REQUIRE(kinds == std::vector{Apply, Import, Import, Ops, Symbol, Symbol, Op, Pattern});
  CHECK(file.comment == "About the file.");
  CHECK(file.declarations[0].decorators.at(0).name.text == "cheaper");
  CHECK(outline(file.declarations[2].value) == "str:a/b.rules");
  CHECK(file.declarations[4].name.text == "s0");
  CHECK(outline(file.declarations[5].value) == "(call size (kw:min 2))");
  const Declaration& pattern = file.declarations.back();
  CHECK(pattern.comment == "One, two.");
  CHECK(pattern.decorators.size() == 2);
  CHECK(pattern.parameters.at(1).annotation.text == "int");
  CHECK(pattern.parameters.at(1).value.integer == 2);
  CHECK(pattern.sections.size() == 3);
  CHECK(pattern.sections.at(1).body.size() == 2);
}

TEST_CASE("the tour of the language parses") {
  const syntax::File rules = parsed(fixture("tour.rules"));
  REQUIRE(rules.declarations.size() == 12);
  CHECK(rules.comment.empty());
  CHECK(rules.declarations[0].comment == "Negating twice changes nothing.");
  CHECK(rules.declarations[9].body.size() == 1);
  CHECK(parsed(fixture("tour.graph")).declarations.at(0).body.size() == 3);
}

TEST_CASE("an editor's habits change nothing") {
  const syntax::File file = parsed(
      "\xEF\xBB\xBF# Größe  \r\nrule r: \r\n\tmatch:\t\r\n\t\ty = f(x) # 日本\r\n  \r\n\trewrite: "
      "y = x");
  const Declaration& rule = file.declarations.at(0);
  CHECK(rule.comment == "Größe");
  CHECK(outline(rule.sections.at(0).body.at(0).value) == "(call f x)");
  CHECK(outline(rule.sections.at(1).body.at(0).value) == "x");
  CHECK(parsed("").declarations.empty());
}

}  // namespace
}  // namespace reknit::dsl::testing
