#pragma once

#include <tao/pegtl.hpp>

#include "dsl/syntax.h"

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
template <class Rule> struct lexeme : seq<Rule> {};
/// A token that becomes an expression.
template <Kind K, class Rule> struct leaf : seq<Rule> { static constexpr Kind kLeaf = K; };
/// An expression made of those that `Rules` match.
template <Kind K, class... Rules> struct node : seq<Rules...> {
  static constexpr Kind kNode = K;
  static constexpr bool kTakesLeft = false;
};
/// The same, with the preceding expression as its first child.
template <Kind K, class... Rules> struct suffix : node<K, Rules...> {
  static constexpr bool kTakesLeft = true;
};
template <StatementKind K, class... Rules> struct statement_of : seq<Rules...> {
  static constexpr StatementKind kStatement = K;
};
template <DeclarationKind K, class... Rules> struct declaration_of : seq<Rules...> {
  static constexpr DeclarationKind kDeclaration = K;
};

// Tokens. Each takes the gap that follows it.

struct comment : seq<one<'#'>, star<not_one<'\n'>>> {};
struct continuation : string<'\\', '\n'> {};
struct gap : star<sor<one<' ', '\t', '\n'>, comment, continuation>> {};

template <class Rule> using token = seq<lexeme<Rule>, gap>;
template <Kind K, class Rule> using kept = seq<leaf<K, Rule>, gap>;
/// An operator or a name that becomes the `text` of its node.
template <class Rule> using label = kept<Kind::Name, Rule>;
template <char C> using sign = token<one<C>>;
template <class Rule, char... Cs> using not_before = seq<Rule, not_at<one<Cs...>>>;

#define REKNIT_WORD(text) token<TAO_PEGTL_KEYWORD(text)>

struct comma : sign<','> {};
struct colon : token<not_before<one<':'>, '='>> {};
struct equals : token<not_before<one<'='>, '='>> {};
struct open_paren : sign<'('> {};
struct close_paren : sign<')'> {};
struct close_bracket : sign<']'> {};
struct word_in : REKNIT_WORD("in") {};
struct word_if : REKNIT_WORD("if") {};
struct word_else : REKNIT_WORD("else") {};
struct word_not : TAO_PEGTL_KEYWORD("not") {};
struct line_end : eof {};

struct digits : seq<digit, star<opt<one<'_'>>, digit>> {};
struct exponent : seq<one<'e', 'E'>, opt<one<'+', '-'>>, digits> {};
struct mantissa : sor<seq<digits, opt<one<'.'>, opt<digits>>>, seq<one<'.'>, digits>> {};
/// Takes trailing letters along, so that `0x1F` is one malformed number.
struct numeral : seq<mantissa, opt<exponent>, star<identifier_other>> {};
template <char Quote>
using quoted = seq<one<Quote>, until<one<Quote>, sor<seq<one<'\\'>, any>, any>>>;
struct quotation : sor<quoted<'"'>, quoted<'\''>> {};

struct unreserved : identifier {};
struct name : kept<Kind::Name, unreserved> {};
struct any_name : label<identifier> {};
struct number : kept<Kind::Integer, numeral> {};
struct text : kept<Kind::String, quotation> {};
struct dots : kept<Kind::Ellipsis, three<'.'>> {};
struct omitted : leaf<Kind::Omitted, success> {};

// Expressions, from the tightest binding to the loosest.

struct unary;
struct alternatives;
struct disjunction;
struct expression;
struct named_expression;

template <class Item> using more = seq<star<comma, Item>, opt<comma>>;
template <class Item> using tuple_tail = suffix<Kind::Tuple, at<one<','>>, more<Item>>;
template <class Item> using one_or_tuple = seq<Item, opt<tuple_tail<Item>>>;
template <class Lead, class Rule> using optional_after = sor<if_must<Lead, Rule>, omitted>;

struct starred : node<Kind::Starred, token<not_before<one<'*'>, '*', '='>>, must<alternatives>> {};
struct item : sor<starred, named_expression> {};
struct items : one_or_tuple<item> {};

struct loop_targets : one_or_tuple<sor<starred, alternatives>> {};
struct comprehension : suffix<Kind::Comprehension, REKNIT_WORD("for"),
                              must<loop_targets, word_in, disjunction>,
                              star<word_if, must<disjunction>>> {};

struct group : node<Kind::Tuple, open_paren, opt<item, opt<sor<comprehension, tuple_tail<item>>>>,
                    must<close_paren>> {};
struct display : node<Kind::List, sign<'['>, opt<item, sor<comprehension, more<item>>>,
                      must<close_bracket>> {};
struct atom : sor<name, number, display, group, text, dots> {};

struct keyword_argument : node<Kind::Keyword, at<identifier, gap, equals>, any_name, equals,
                               must<expression>> {};
struct argument : sor<keyword_argument, item> {};
struct call : suffix<Kind::Call, open_paren, opt<argument, sor<comprehension, more<argument>>>,
                     must<close_paren>> {};

struct bound : sor<expression, omitted> {};
struct slice : suffix<Kind::Slice, colon, bound, sor<seq<colon, bound>, omitted>> {};
struct index : seq<sor<item, seq<at<colon>, omitted>>, opt<slice>> {};
struct subscript : suffix<Kind::Subscript, sign<'['>,
                          sor<one_or_tuple<index>, node<Kind::Tuple, success>>,
                          must<close_bracket>> {};
struct attribute : suffix<Kind::Attribute, token<not_before<one<'.'>, '.'>>, must<any_name>> {};
struct primary : seq<atom, star<sor<call, subscript, attribute>>> {};

template <class Operator, class Right>
using infix = suffix<Kind::Binary, label<not_before<Operator, '='>>, must<Right>>;
template <class Operand, class Operator>
using left_chain = seq<Operand, star<infix<Operator, Operand>>>;

struct minus_sign : not_before<one<'-'>, '>', '='> {};
struct power : seq<primary, opt<infix<two<'*'>, unary>>> {};
struct unary : sor<node<Kind::Unary, label<minus_sign>, must<unary>>, power> {};
struct product : left_chain<unary, sor<not_before<one<'*'>, '*'>, two<'/'>, one<'/', '%'>>> {};
struct sum : left_chain<product, sor<one<'+'>, minus_sign>> {};
struct alternatives : left_chain<sum, not_before<one<'|'>, '|'>> {};

struct comparator : sor<seq<one<'=', '!', '<', '>'>, one<'='>>,
                        not_before<one<'<', '>'>, '<', '>'>,
                        TAO_PEGTL_KEYWORD("in"),
                        seq<word_not, gap, TAO_PEGTL_KEYWORD("in")>,
                        seq<TAO_PEGTL_KEYWORD("is"), opt<gap, word_not>>> {};
struct comparisons : suffix<Kind::Comparison, plus<label<comparator>, must<alternatives>>> {};
struct negation : sor<node<Kind::Unary, label<word_not>, must<negation>>,
                      seq<alternatives, opt<comparisons>>> {};
struct conjunction : left_chain<negation, TAO_PEGTL_KEYWORD("and")> {};
struct disjunction : left_chain<conjunction, TAO_PEGTL_KEYWORD("or")> {};

struct conditional : suffix<Kind::Conditional, word_if, must<disjunction, word_else, expression>> {};
struct expression : seq<disjunction, opt<conditional>> {};
struct naming : suffix<Kind::Named, token<string<':', '='>>, must<expression>> {};
struct named_expression : seq<expression, opt<naming>> {};

// Statements.

struct returning : statement_of<StatementKind::Return, REKNIT_WORD("return"), sor<items, omitted>> {};
struct deletion : statement_of<StatementKind::Delete, REKNIT_WORD("del"), must<items>> {};
struct assignment : sor<seq<colon, must<expression>, optional_after<equals, items>>,
                        seq<equals, omitted, must<items>>> {};
struct simple : statement_of<StatementKind::Expression, items, opt<assignment>> {};
struct statement : sor<returning, deletion, simple> {};

// Declarations, as far as their first line goes.

struct parameter : seq<name, optional_after<colon, expression>, optional_after<equals, expression>> {};
struct parameters : seq<must<open_paren>, opt<parameter, more<parameter>>, must<close_paren>> {};
struct body : seq<must<colon>, sor<line_end, must<statement>>> {};
struct module_name : sor<name, text> {};

struct declaration : sor<
    declaration_of<DeclarationKind::Rule, REKNIT_WORD("rule"), must<name, colon>>,
    declaration_of<DeclarationKind::Pattern, REKNIT_WORD("pattern"), must<name>, parameters, must<colon>>,
    declaration_of<DeclarationKind::Def, REKNIT_WORD("def"), must<name>, parameters, body>,
    declaration_of<DeclarationKind::Graph, REKNIT_WORD("graph"), must<name>, parameters, body>,
    declaration_of<DeclarationKind::Option, REKNIT_WORD("option"), must<name, equals, items>>,
    declaration_of<DeclarationKind::Ops, REKNIT_WORD("ops"), must<name, equals, expression>>,
    declaration_of<DeclarationKind::Symbol, REKNIT_WORD("symbol"), must<name>, opt_must<equals, expression>>,
    declaration_of<DeclarationKind::Op, REKNIT_WORD("op"), must<text>, sor<line_end, body>>,
    declaration_of<DeclarationKind::Import, REKNIT_WORD("import"), must<module_name>>,
    declaration_of<DeclarationKind::Apply, sign<'@'>, must<name>>> {};

struct section_keyword : label<sor<TAO_PEGTL_KEYWORD("match"), TAO_PEGTL_KEYWORD("where"),
                                   TAO_PEGTL_KEYWORD("rewrite"), TAO_PEGTL_KEYWORD("example")>> {};

#undef REKNIT_WORD

// The three kinds of line.

struct declaration_line : must<declaration, line_end> {};
struct section_line : seq<must<section_keyword>, body, must<line_end>> {};
struct statement_line : must<statement, line_end> {};

// A file as a flat list of tokens, for the formatter.

struct long_sign : sor<three<'.'>, two<'*'>, two<'/'>, seq<one<'=', '!', '<', '>', ':'>, one<'='>>> {};
struct any_token : sor<comment, quotation, numeral, identifier, long_sign, any> {};
struct token_list : star<sor<one<' ', '\t', '\n'>, continuation, any_token>> {};

// clang-format on

}  // namespace reknit::dsl::grammar
