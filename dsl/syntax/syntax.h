#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dsl/source/source.h"

/// The syntax tree of rule and graph files. It says how the text is written and nothing of its
/// meaning.
namespace reknit::dsl::syntax {

struct Expr {
  enum class Kind : std::uint8_t {
    //                 text           children
    Omitted,        //                A missing part of a slice or a statement.
    Name,           // the name       `None`, `True` and `False` are names too.
    Integer,        // the digits     Without a sign; `integer` has the value.
    Float,          // the digits     `real` has the value.
    String,         // unescaped
    Ellipsis,       //
    List,           //                items
    Tuple,          //                items, with or without parentheses
    Starred,        //                operand
    Keyword,        // the name       value; only among the arguments of a call
    Named,          // the name       value: `name := value`
    Attribute,      // the name       object
    Call,           //                callee, arguments
    Subscript,      //                object, index; `a[i, j]` has a Tuple and `a[]` an empty one
    Slice,          //                start, stop, step; only as an index
    Unary,          // - not          operand
    Binary,         // the operator   left, right: | & << >> + - * / // % ** and or
    Comparison,     // the operator   left, right: == != < <= > >= in, not in, is, is not
    Conditional,    //                if true, condition, if false
    Comprehension,  //                element, target, iterable, conditions; also a generator
  };

  Kind kind = Kind::Omitted;
  Span span;
  std::string text;
  std::vector<Expr> children;
  std::uint64_t integer = 0;
  double real = 0;

  bool is(Kind other) const { return kind == other; }
  const Expr& operator[](std::size_t index) const { return children[index]; }
};

struct Name {
  std::string text;
  Span span;
};

/// `name`, `name: annotation` or either with `= value`.
struct Parameter {
  Name name;
  Expr annotation;
  Expr value;
};

/// `@name`, or `@name(argument)`.
struct Decorator {
  Name name;
  Expr argument;
};

struct Statement {
  enum class Kind : std::uint8_t {
    Expression,  // value
    Assign,      // target = value, or target: annotation = value
    Delete,      // del target
    Return,      // return value
    Assert,      // assert value
  };

  Kind kind = Kind::Expression;
  Span span;
  Expr target;
  Expr annotation;
  Expr value;
};

/// A keyword such as `match:`, with a statement on its line or a block below.
struct Section {
  Name keyword;
  std::vector<Statement> body;
};

/// Whatever stands at the top level of a file.
struct Declaration {
  enum class Kind : std::uint8_t {
    Rule,     // rule name: sections
    Pattern,  // pattern name(parameters): sections, in which `match` and `where` may repeat
    Def,      // def name(parameters): body
    Extern,   // extern def name(parameters)
    Option,   // option name = value
    Ops,      // ops name = value
    Op,       // op "schema", or with a colon and a body; `value` is the string
    Import,   // import name, or import "path"; `value` is the Name or the String
    Apply,    // Decorators that stand alone, before a blank line, and hold for the whole file.
    Graph,    // graph name(parameters): body
    Symbol,   // symbol name, or symbol name = value
  };

  Kind kind = Kind::Rule;
  Span span;
  Name name;
  std::string comment;  // The comment lines right above, without `#`, joined by spaces.
  std::vector<Decorator> decorators;
  std::vector<Parameter> parameters;
  Expr value;
  std::vector<Statement> body;
  std::vector<Section> sections;
};

struct File {
  SourcePtr source;
  std::string comment;  // The opening comment, if a blank line follows it.
  std::vector<Declaration> declarations;
  std::vector<std::string> broken;  // The names of those that were left out for a syntax error.
};

}  // namespace reknit::dsl::syntax
