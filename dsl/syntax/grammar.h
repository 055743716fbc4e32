#pragma once

#include <tao/pegtl.hpp>

#include "dsl/syntax/syntax.h"

/// The grammar of one logical line; indentation is the business of `parser.cpp`. Once a rule has
/// taken a token it succeeds or raises an error, so nothing is ever parsed twice.
namespace reknit::dsl::grammar {

using namespace tao::pegtl;  // NOLINT(google-build-using-namespace)
using Kind = syntax::Expr::Kind;
using StatementKind = syntax::Statement::Kind;
using DeclarationKind = syntax::Declaration::Kind;

// clang-format off

// How rules shape the tree.

/// A token that leaves no trace.
template <class Rule> struct Lexeme : seq<Rule> {};
/// A token that becomes an expression.
template <Kind K, class Rule> struct Leaf : seq<Rule> { static constexpr Kind kLeaf = K; };
/// An expression made of those that `Rules` match.
template <Kind K, class... Rules> struct Node : seq<Rules...> {
  static constexpr Kind kNode = K;
  static constexpr bool kTakesLeft = false;
};
/// The same, with the preceding expression as its first child.
template <Kind K, class... Rules> struct Suffix : Node<K, Rules...> {
  static constexpr bool kTakesLeft = true;
};
template <StatementKind K, class... Rules> struct StatementOf : seq<Rules...> {
  static constexpr StatementKind kStatement = K;
};
template <DeclarationKind K, class... Rules> struct DeclarationOf : seq<Rules...> {
  static constexpr DeclarationKind kDeclaration = K;
};

// Tokens. Each takes the gap that follows it.

struct Comment : seq<one<'#'>, star<not_one<'\n'>>> {};
struct Continuation : string<'\\', '\n'> {};
struct Gap : star<sor<one<' ', '\t', '\n'>, Comment, Continuation>> {};

template <class Rule> using Token = seq<Lexeme<Rule>, Gap>;
template <Kind K, class Rule> using Kept = seq<Leaf<K, Rule>, Gap>;
/// An operator or a name that becomes the `text` of its node.
template <class Rule> using Label = Kept<Kind::Name, Rule>;
template <char C> using Sign = Token<one<C>>;
template <class Rule, char... Cs> using NotBefore = seq<Rule, not_at<one<Cs...>>>;

#define REKNIT_WORD(text) Token<TAO_PEGTL_KEYWORD(text)>

struct Comma : Sign<','> {};
struct Colon : Token<NotBefore<one<':'>, '='>> {};
struct Equals : Token<NotBefore<one<'='>, '='>> {};
struct OpenParen : Sign<'('> {};
struct CloseParen : Sign<')'> {};
struct CloseBracket : Sign<']'> {};
struct WordIn : REKNIT_WORD("in") {};
struct WordIf : REKNIT_WORD("if") {};
struct WordElse : REKNIT_WORD("else") {};
struct WordNot : TAO_PEGTL_KEYWORD("not") {};
struct LineEnd : eof {};

struct Digits : seq<digit, star<opt<one<'_'>>, digit>> {};
struct Exponent : seq<one<'e', 'E'>, opt<one<'+', '-'>>, Digits> {};
struct Mantissa : sor<seq<Digits, opt<one<'.'>, opt<Digits>>>, seq<one<'.'>, Digits>> {};
/// Takes trailing letters along, so that `0x1F` is one malformed number.
struct Numeral : seq<Mantissa, opt<Exponent>, star<identifier_other>> {};
template <char Quote>
using Quoted = seq<one<Quote>, until<one<Quote>, sor<seq<one<'\\'>, any>, any>>>;
struct Quotation : sor<Quoted<'"'>, Quoted<'\''>> {};

struct Unreserved : identifier {};
struct Name : Kept<Kind::Name, Unreserved> {};
struct AnyName : Label<identifier> {};
struct Number : Kept<Kind::Integer, Numeral> {};
struct Text : Kept<Kind::String, Quotation> {};
struct Dots : Kept<Kind::Ellipsis, three<'.'>> {};
struct Omitted : Leaf<Kind::Omitted, success> {};

// Expressions, from the tightest binding to the loosest.

struct Unary;
struct Alternatives;
struct Disjunction;
struct Expression;
struct NamedExpression;

template <class Part> using More = seq<star<Comma, Part>, opt<Comma>>;
template <class Part> using TupleTail = Suffix<Kind::Tuple, at<one<','>>, More<Part>>;
template <class Part> using OneOrTuple = seq<Part, opt<TupleTail<Part>>>;
template <class Lead, class Rule> using OptionalAfter = sor<if_must<Lead, Rule>, Omitted>;

struct Starred : Node<Kind::Starred, Token<NotBefore<one<'*'>, '*', '='>>, must<Alternatives>> {};
struct Item : sor<Starred, NamedExpression> {};
struct Items : OneOrTuple<Item> {};

struct LoopTargets : OneOrTuple<sor<Starred, Alternatives>> {};
struct Comprehension : Suffix<Kind::Comprehension, REKNIT_WORD("for"),
                              must<LoopTargets, WordIn, Disjunction>,
                              star<WordIf, must<Disjunction>>> {};

struct Group : Node<Kind::Tuple, OpenParen, opt<Item, opt<sor<Comprehension, TupleTail<Item>>>>,
                    must<CloseParen>> {};
struct Display : Node<Kind::List, Sign<'['>, opt<Item, sor<Comprehension, More<Item>>>,
                      must<CloseBracket>> {};
struct Atom : sor<Name, Number, Display, Group, Text, Dots> {};

struct KeywordArgument : Node<Kind::Keyword, at<identifier, Gap, Equals>, AnyName, Equals,
                              must<Expression>> {};
struct Argument : sor<KeywordArgument, Item> {};
struct Call : Suffix<Kind::Call, OpenParen, opt<Argument, sor<Comprehension, More<Argument>>>,
                     must<CloseParen>> {};

struct Bound : sor<Expression, Omitted> {};
struct Slice : Suffix<Kind::Slice, Colon, Bound, sor<seq<Colon, Bound>, Omitted>> {};
struct Index : seq<sor<Item, seq<at<Colon>, Omitted>>, opt<Slice>> {};
struct Subscript : Suffix<Kind::Subscript, Sign<'['>,
                          sor<OneOrTuple<Index>, Node<Kind::Tuple, success>>,
                          must<CloseBracket>> {};
struct Attribute : Suffix<Kind::Attribute, Token<NotBefore<one<'.'>, '.'>>, must<AnyName>> {};
struct Primary : seq<Atom, star<sor<Call, Subscript, Attribute>>> {};

template <class Operator, class Right>
using Infix = Suffix<Kind::Binary, Label<NotBefore<Operator, '='>>, must<Right>>;
template <class Operand, class Operator>
using LeftChain = seq<Operand, star<Infix<Operator, Operand>>>;

struct MinusSign : NotBefore<one<'-'>, '>', '='> {};
struct Power : seq<Primary, opt<Infix<two<'*'>, Unary>>> {};
struct Unary : sor<Node<Kind::Unary, Label<MinusSign>, must<Unary>>, Power> {};
struct Product : LeftChain<Unary, sor<NotBefore<one<'*'>, '*'>, two<'/'>, one<'/', '%'>>> {};
struct Sum : LeftChain<Product, sor<one<'+'>, MinusSign>> {};
struct Shifts : LeftChain<Sum, sor<two<'<'>, two<'>'>>> {};
struct Masks : LeftChain<Shifts, NotBefore<one<'&'>, '&'>> {};
struct Alternatives : LeftChain<Masks, NotBefore<one<'|'>, '|'>> {};

struct Comparator : sor<seq<one<'=', '!', '<', '>'>, one<'='>>,
                        NotBefore<one<'<', '>'>, '<', '>'>,
                        TAO_PEGTL_KEYWORD("in"),
                        seq<WordNot, Gap, TAO_PEGTL_KEYWORD("in")>,
                        seq<TAO_PEGTL_KEYWORD("is"), opt<Gap, WordNot>>> {};
struct Comparisons : Suffix<Kind::Comparison, plus<Label<Comparator>, must<Alternatives>>> {};
struct Negation : sor<Node<Kind::Unary, Label<WordNot>, must<Negation>>,
                      seq<Alternatives, opt<Comparisons>>> {};
struct Conjunction : LeftChain<Negation, TAO_PEGTL_KEYWORD("and")> {};
struct Disjunction : LeftChain<Conjunction, TAO_PEGTL_KEYWORD("or")> {};

struct Conditional : Suffix<Kind::Conditional, WordIf, must<Disjunction, WordElse, Expression>> {};
struct Expression : seq<Disjunction, opt<Conditional>> {};
struct Naming : Suffix<Kind::Named, Token<string<':', '='>>, must<Expression>> {};
struct NamedExpression : seq<Expression, opt<Naming>> {};

// Statements.

struct Returning : StatementOf<StatementKind::Return, REKNIT_WORD("return"), sor<Items, Omitted>> {};
struct Deletion : StatementOf<StatementKind::Delete, REKNIT_WORD("del"), must<Items>> {};
struct Assertion : StatementOf<StatementKind::Assert, REKNIT_WORD("assert"), must<Expression>> {};
struct Assignment : sor<seq<Colon, must<Expression>, OptionalAfter<Equals, Items>>,
                        seq<Equals, Omitted, must<Items>>> {};
struct Simple : StatementOf<StatementKind::Expression, Items, opt<Assignment>> {};
struct Statement : sor<Returning, Deletion, Assertion, Simple> {};

// Declarations, as far as their first line goes.

struct Parameter : seq<Name, OptionalAfter<Colon, Expression>, OptionalAfter<Equals, Expression>> {};
struct Parameters : seq<must<OpenParen>, opt<Parameter, More<Parameter>>, must<CloseParen>> {};
struct Body : seq<must<Colon>, sor<LineEnd, must<Statement>>> {};
struct WordDef : REKNIT_WORD("def") {};
struct CloseArgument : Sign<')'> {};
struct Setting : sor<if_must<OpenParen, Expression, CloseArgument>, Omitted> {};
struct ModuleName : sor<Name, Text> {};

struct Declaration : sor<
    DeclarationOf<DeclarationKind::Rule, REKNIT_WORD("rule"), must<Name, Colon>>,
    DeclarationOf<DeclarationKind::Pattern, REKNIT_WORD("pattern"), must<Name>, Parameters, must<Colon>>,
    DeclarationOf<DeclarationKind::Def, REKNIT_WORD("def"), must<Name>, Parameters, Body>,
    DeclarationOf<DeclarationKind::Extern, REKNIT_WORD("extern"), must<WordDef, Name>, Parameters>,
    DeclarationOf<DeclarationKind::Graph, REKNIT_WORD("graph"), must<Name>, Parameters, Body>,
    DeclarationOf<DeclarationKind::Option, REKNIT_WORD("option"), must<Name, Equals, Items>>,
    DeclarationOf<DeclarationKind::Ops, REKNIT_WORD("ops"), must<Name, Equals, Expression>>,
    DeclarationOf<DeclarationKind::Symbol, REKNIT_WORD("symbol"), must<Name>, opt_must<Equals, Expression>>,
    DeclarationOf<DeclarationKind::Op, REKNIT_WORD("op"), must<Text>, sor<LineEnd, Body>>,
    DeclarationOf<DeclarationKind::Import, REKNIT_WORD("import"), must<ModuleName>>,
    DeclarationOf<DeclarationKind::Apply, Sign<'@'>, must<Name>, Setting>> {};

struct SectionKeyword : Label<sor<TAO_PEGTL_KEYWORD("match"), TAO_PEGTL_KEYWORD("where"),
                                  TAO_PEGTL_KEYWORD("rewrite"), TAO_PEGTL_KEYWORD("example"), TAO_PEGTL_KEYWORD("means")>> {};

#undef REKNIT_WORD

// The three kinds of line.

struct DeclarationLine : must<Declaration, LineEnd> {};
struct SectionLine : seq<must<SectionKeyword>, Body, must<LineEnd>> {};
struct StatementLine : must<Statement, LineEnd> {};

// A file as a flat list of tokens, for the formatter.

struct LongSign : sor<three<'.'>, two<'*'>, two<'/'>, two<'<'>, two<'>'>, seq<one<'=', '!', '<', '>', ':'>, one<'='>>> {};
struct AnyToken : sor<Comment, Quotation, Numeral, identifier, LongSign, any> {};
struct TokenList : star<sor<one<' ', '\t', '\n'>, Continuation, AnyToken>> {};

// clang-format on

}  // namespace reknit::dsl::grammar
