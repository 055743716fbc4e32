#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <tao/pegtl.hpp>

#include "engine/symbolic/expression.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace symbolic {
namespace {

/// Python's expressions, as far as sympy prints them. `srepr` is the part that has only calls.
namespace grammar {

namespace peg = tao::pegtl;

// clang-format off
struct Blanks : peg::star<peg::blank> {};
template <char... Text> struct Sign : peg::seq<Blanks, peg::string<Text...>, Blanks> {};
struct Digits : peg::plus<peg::digit> {};
struct Exponent : peg::seq<peg::one<'e', 'E'>, peg::opt<peg::one<'+', '-'>>, Digits> {};

struct Relation;
struct Factor;

struct Natural : Digits {};
struct Decimal : peg::seq<Digits, peg::sor<peg::seq<peg::one<'.'>, peg::opt<Digits>, peg::opt<Exponent>>, Exponent>> {};
struct Signed : peg::seq<peg::opt<peg::one<'-'>>, Digits> {};
struct IntegerCall : peg::if_must<peg::seq<TAO_PEGTL_STRING("Integer"), Sign<'('>>, Signed, Sign<')'>> {};

// `Symbol('s0', integer=True)`, `Float('1.5', precision=53)`. PyTorch evaluates this text as
// Python, so a string holds no more than a name or a number.
struct Quoted : peg::seq<peg::one<'\''>, peg::plus<peg::sor<peg::identifier_other, peg::one<'.', '+', '-'>>>, peg::one<'\''>> {};
struct Keyword : peg::seq<peg::identifier, Sign<'='>, peg::plus<peg::identifier_other>> {};
struct QuotedCall : peg::seq<peg::identifier, Sign<'('>, Quoted, peg::star<Sign<','>, Keyword>, Sign<')'>> {};

struct Callee : peg::seq<peg::identifier, Sign<'('>> {};
struct Call : peg::if_must<Callee, peg::opt<peg::list_must<Relation, Sign<','>>>, Sign<')'>> {};
struct Name : peg::identifier {};
struct Group : peg::if_must<Sign<'('>, Relation, Sign<')'>> {};
struct Primary : peg::sor<Decimal, Natural, IntegerCall, QuotedCall, Call, Name, Group> {};

template <class Operand, char... Text> struct Infix : peg::if_must<Sign<Text...>, Operand> {};
struct Negation : peg::if_must<Sign<'-'>, Factor> {};
struct Enter : peg::success {};
struct Factor : peg::seq<Enter, peg::sor<Negation, peg::seq<Primary, peg::opt<Infix<Factor, '*', '*'>>>>> {};
struct Product : peg::seq<Factor, peg::star<peg::sor<Infix<Factor, '*'>, Infix<Factor, '/', '/'>, Infix<Factor, '/'>, Infix<Factor, '%'>>>> {};
struct Sum : peg::seq<Product, peg::star<peg::sor<Infix<Product, '+'>, Infix<Product, '-'>>>> {};
struct Relation : peg::seq<Sum, peg::opt<peg::sor<Infix<Sum, '=', '='>, Infix<Sum, '!', '='>, Infix<Sum, '<', '='>, Infix<Sum, '>', '='>, Infix<Sum, '<'>, Infix<Sum, '>'>>>> {};
struct Whole : peg::must<Blanks, Relation, Blanks, peg::eof> {};
// clang-format on

}  // namespace grammar

/// sympy's name for an operator, or for a function that has another name in infix text.
std::string_view sympy_name(std::string_view spelling) {
  using Alias = std::pair<std::string_view, std::string_view>;
  static constexpr auto kAliases = std::to_array<Alias>({{"+", "Add"},
                                                         {"*", "Mul"},
                                                         {"**", "Pow"},
                                                         {"//", "FloorDiv"},
                                                         {"%", "PythonMod"},
                                                         {"==", "Equality"},
                                                         {"!=", "Unequality"},
                                                         {"<=", "LessThan"},
                                                         {">=", "GreaterThan"},
                                                         {"<", "StrictLessThan"},
                                                         {">", "StrictGreaterThan"},
                                                         {"Eq", "Equality"},
                                                         {"Ne", "Unequality"},
                                                         {"min", "Min"},
                                                         {"max", "Max"}});
  const auto* alias = std::ranges::find(kAliases, spelling, &Alias::first);
  return alias == kAliases.end() ? spelling : alias->second;
}

/// Evaluates the text on a stack as it is parsed.
class Evaluator {
 public:
  Evaluator(Symbols& symbols, Symbols::Table& table) : symbols_(symbols), table_(table) {}

  Size result() const { return stack_.back(); }
  bool saw_only_srepr() const { return only_srepr_; }

  void enter() {
    constexpr int kMaxNesting = 200;
    if (++nesting_ > kMaxNesting) throw SizeError("it is nested too deeply");
  }
  void leave() { --nesting_; }

  void integer(std::string_view digits) {
    std::int64_t value = 0;
    const bool fits = std::from_chars(digits.begin(), digits.end(), value).ec == std::errc();
    stack_.push_back(fits && value >= Size::kMin
                         ? Size(value)
                         : table_.verbatim(fmt::format("Integer({})", digits), true));
  }

  void decimal(std::string_view digits) {
    only_srepr_ = false;
    stack_.push_back(table_.verbatim(fmt::format("Float('{}', precision=53)", digits)));
  }

  void name(std::string_view text) {
    only_srepr_ &= text != "True" && text != "False";
    if (text == "True" || text == "true") {
      stack_.push_back(table_.verbatim("true"));
    } else if (text == "False" || text == "false") {
      stack_.push_back(table_.verbatim("false"));
    } else if (!symbols_.find(text) && (text == "oo" || text == "zoo" || text == "nan" ||
                                        text == "pi" || text == "int_oo")) {
      stack_.push_back(table_.verbatim(std::string(text)));
    } else {
      only_srepr_ = false;
      stack_.push_back(symbol(text, !names_float(text)));
    }
  }

  void quoted_call(std::string_view text) {
    if (!text.starts_with("Symbol(")) {
      stack_.push_back(table_.verbatim(std::string(text.substr(0, text.rfind(')') + 1))));
      return;
    }
    const std::size_t start = text.find('\'') + 1;
    const std::string_view quoted = text.substr(start, text.rfind('\'') - start);
    const bool says_integer = text.find(" integer=True") != std::string_view::npos ||
                              text.find(",integer=True") != std::string_view::npos;
    const Size size = symbol(quoted, says_integer);
    if (is_integer(size) && !says_integer) {
      throw Error(fmt::format("`{}` is an integer elsewhere", quoted));
    }
    if (size.expression().spelling.empty()) {
      size.expression().spelling = text.substr(0, text.rfind(')') + 1);
    }
    stack_.push_back(size);
  }

  void begin_call(std::string_view callee) {
    calls_.emplace_back(callee.substr(0, callee.find_first_of(" \t(")), stack_.size());
  }

  void end_call() {
    const auto [callee, first] = calls_.back();
    calls_.pop_back();
    only_srepr_ &= sympy_name(callee) == callee;
    reduce(sympy_name(callee), stack_.size() - first);
  }

  void negate() {
    stack_.emplace_back(-1);
    reduce("Mul", 2);
  }

  void infix(std::string_view sign) {
    only_srepr_ = false;
    if (sign == "-") {
      negate();
      reduce("Add", 2);
    } else if (sign == "/") {
      const bool integers = is_integer(stack_.back()) && is_integer(stack_[stack_.size() - 2]);
      reduce(integers ? "IntTrueDiv" : "FloatTrueDiv", 2);
    } else {
      reduce(sympy_name(sign), 2);
    }
  }

 private:
  Size symbol(std::string_view text, bool is_integral) {
    if (const std::optional<Size> known = symbols_.find(text)) return *known;
    if (names_input_size(text))
      return table_.declare({.name = std::string(text), .min = 0}, is_integral);
    return table_.declare({.name = std::string(text), .from_data = true}, is_integral);
  }

  void reduce(std::string_view function, std::size_t arity) {
    const Size value = symbols_.apply(function, std::span(stack_).last(arity));
    stack_.resize(stack_.size() - arity);
    stack_.push_back(value);
  }

  Symbols& symbols_;
  Symbols::Table& table_;
  std::vector<Size> stack_;
  std::vector<std::pair<std::string_view, std::size_t>> calls_;  // With their first operands.
  int nesting_ = 0;
  bool only_srepr_ = true;
};

template <void (Evaluator::*Step)()>
struct Perform {
  static void apply0(Evaluator& evaluator) { (evaluator.*Step)(); }
};

template <void (Evaluator::*Step)(std::string_view)>
struct PerformOnText {
  template <class Input>
  static void apply(const Input& input, Evaluator& evaluator) {
    (evaluator.*Step)(input.string_view());
  }
};

// clang-format off
template <class Rule> struct Evaluate : tao::pegtl::nothing<Rule> {};
template <> struct Evaluate<grammar::Natural> : PerformOnText<&Evaluator::integer> {};
template <> struct Evaluate<grammar::Signed> : PerformOnText<&Evaluator::integer> {};
template <> struct Evaluate<grammar::Decimal> : PerformOnText<&Evaluator::decimal> {};
template <> struct Evaluate<grammar::Name> : PerformOnText<&Evaluator::name> {};
template <> struct Evaluate<grammar::QuotedCall> : PerformOnText<&Evaluator::quoted_call> {};
template <> struct Evaluate<grammar::Callee> : PerformOnText<&Evaluator::begin_call> {};
template <> struct Evaluate<grammar::Call> : Perform<&Evaluator::end_call> {};
template <> struct Evaluate<grammar::Negation> : Perform<&Evaluator::negate> {};
template <> struct Evaluate<grammar::Enter> : Perform<&Evaluator::enter> {};
template <> struct Evaluate<grammar::Factor> : Perform<&Evaluator::leave> {};
// clang-format on

template <class Operand, char... Text>
struct Evaluate<grammar::Infix<Operand, Text...>> {
  static void apply0(Evaluator& evaluator) { evaluator.infix(std::string{Text...}); }
};

/// A symbol keeps the spelling of its own `Symbol(...)`, whatever else simplifies to it.
void remember_spelling(Size size, std::string_view srepr) {
  if (size.is_static() || size.expression().symbol != nullptr) return;
  std::string& spelling = size.expression().spelling;
  if (spelling.empty() || srepr.size() < spelling.size()) spelling = srepr;
}

}  // namespace
}  // namespace symbolic

Size Symbols::parse(std::string_view text) {
  namespace peg = tao::pegtl;
  const auto failure = [&](std::string_view cause) {
    constexpr std::size_t kShown = 120;
    return Error(fmt::format("cannot read the expression `{}{}`: {}", text.substr(0, kShown),
                             text.size() > kShown ? "..." : "", cause));
  };
  symbolic::Evaluator evaluator(*this, *table_);
  try {
    peg::memory_input<peg::tracking_mode::lazy> input(text.data(), text.size(), "");
    peg::parse<symbolic::grammar::Whole, symbolic::Evaluate>(input, evaluator);
  } catch (const peg::parse_error& error) {
    const std::size_t at = error.positions().front().byte;
    throw failure(at == text.size() ? "it ends too soon"
                                    : fmt::format("it is malformed at character {}", at + 1));
  } catch (const SizeError& error) {
    throw failure(error.what());
  } catch (const Error& error) {
    throw failure(error.what());
  }
  if (evaluator.saw_only_srepr()) symbolic::remember_spelling(evaluator.result(), text);
  return evaluator.result();
}

}  // namespace reknit::engine
