#include "engine/tools/prove/smt.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <unordered_map>

#include <fmt/format.h>

#include "engine/tools/prove/dtypes.h"

namespace reknit::engine::prove {
namespace {

std::string_view smt_sort(Sort sort) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Bool", "Int", "Real", "Float16", "(_ FloatingPoint 8 8)", "Float32", "Float64", "Element"});
  return kNames.at(static_cast<std::size_t>(sort));
}

std::string numeral(Integer value) {
  return value < 0 ? fmt::format("(- {})", -value) : fmt::format("{}", value);
}

std::string decimal(double value) {
  constexpr int kAllDigits = 1074;
  std::string digits = fmt::format("{:.{}f}", std::abs(value), kAllDigits);
  digits.erase(std::max(digits.find_last_not_of('0'), digits.find('.') + 1) + 1);
  return value < 0 ? fmt::format("(- {})", digits) : digits;
}

class Encoder {
 public:
  explicit Encoder(Encoding encoding) : encoding_(encoding) {}

  void assert_that(Term formula) { axiom(name_of(formula)); }

  /// Everything is named in the order in which it is met, so that like queries have one text.
  std::string name_of(Term term) {
    if (const auto value = term.constant()) return numeral(*value);
    if (const auto known = names_.find(term); known != names_.end()) return known->second;
    const std::string spelled = spell(term);
    // The axioms of a part may have spoken of it.
    if (const auto known = names_.find(term); known != names_.end()) return known->second;
    const std::string name = names_[term] = fmt::format("t{}", names_.size());
    if (spelled.empty() || is_too_deep(term)) {
      text_ += fmt::format("(declare-const {} {})\n", name, smt_sort(term->sort));
      if (!spelled.empty()) axiom(fmt::format("(= {} {})", name, spelled));
    } else {
      text_ += fmt::format("(define-fun {} () {} {})\n", name, smt_sort(term->sort), spelled);
    }
    add_axioms(term, name);
    return name;
  }

  std::string text() && { return std::move(text_); }

 private:
  void axiom(const std::string& formula) { text_ += fmt::format("(assert {})\n", formula); }

  /// z3 unfolds a shared formula once for each use, and does not count that against its limit.
  bool is_too_deep(Term term) {
    constexpr std::size_t kMostUnfolded = 256;
    if (term->sort != Sort::Bool) return false;
    std::size_t size = 1;
    for (const Term operand : term->operands) size += unfolded_[operand];
    unfolded_[term] = size > kMostUnfolded ? 1 : size;
    return size > kMostUnfolded;
  }

  std::string as(Sort sort, Term term) {
    const std::string name = name_of(term);
    return sort == Sort::Real && term->sort == Sort::Int ? fmt::format("(to_real {})", name) : name;
  }

  std::string apply(std::string_view function, std::span<const Term> operands) {
    std::string text = fmt::format("({}", function);
    for (const Term operand : operands) text += " " + name_of(operand);
    return text + ")";
  }

  /// Empty for a constant.
  std::string uninterpreted(const std::string& key, Sort sort, std::span<const Term> operands) {
    // Over the reals, an integer is one of them.
    const auto sort_of = [&](Term operand) {
      return sort == Sort::Real && operand->is_number() ? Sort::Real : operand->sort;
    };
    std::string signature;
    std::string arguments;
    for (const Term operand : operands) {
      signature += fmt::format(" {}", smt_sort(sort_of(operand)));
      arguments += " " + as(sort_of(operand), operand);
    }
    signature = fmt::format("({}) {}", signature, smt_sort(sort));
    const auto [entry, is_new] = functions_.try_emplace(key + signature, functions_.size());
    if (is_new) text_ += fmt::format("(declare-fun f{} {})\n", entry->second, signature);
    return operands.empty() ? fmt::format("f{}", entry->second)
                            : fmt::format("(f{}{})", entry->second, arguments);
  }

  std::string spell_polynomial(Term term) {
    Terms& terms = term.table();
    const Monomial& first = term.monomials().front();
    if (term.monomials().size() == 1 && first.coefficient == 1) {
      const std::array halves{
          terms.polynomial({{1, {first.factors.begin(), first.factors.end() - 1}}}),
          first.factors.back()};
      if (encoding_ != Encoding::Whole) return uninterpreted("*", term->sort, halves);
      return fmt::format("(* {} {})", as(term->sort, halves[0]), as(term->sort, halves[1]));
    }
    std::string text = "(+ " + as(term->sort, terms.integer(0));
    for (const Monomial& monomial : term.monomials()) {
      text += fmt::format(" (* {} ", as(term->sort, terms.integer(monomial.coefficient)));
      text += as(term->sort, terms.polynomial({{1, monomial.factors}})) + ")";
    }
    return text + ")";
  }

  std::string spell_wrap(Term term) {
    const Integer modulus = Integer{1} << std::abs(term->number);
    const Integer half = term->number < 0 ? modulus / 2 : 0;
    return fmt::format("(- (mod (+ {} {}) {}) {})", name_of(term[0]), half, modulus, half);
  }

  std::string spell_function(Term term) {
    const bool is_read = std::ranges::none_of(term->operands, [](Term each) {
      return each->has(TermNode::kData) || each->sort != Sort::Int;
    });
    if (encoding_ == Encoding::Values && is_read) return {};
    return uninterpreted(term->name, term->sort, term->operands);
  }

  /// Empty for an unknown.
  std::string spell(Term term) {
    const TermList& operands = term->operands;
    switch (term->kind) {
      case Kind::Polynomial: return spell_polynomial(term);
      case Kind::Variable:
      case Kind::Natural:
      case Kind::Digit:
      case Kind::Bound: return {};
      case Kind::Proved:
        return uninterpreted(fmt::format("proved {}", term->number), Sort::Bool, {});
      case Kind::DType:
        return operands.empty() ? "" : uninterpreted("dtype " + term->name, Sort::Int, operands);
      case Kind::Promotion: {
        std::string text = name_of(operands[0]);
        for (const Term other : std::span(operands).subspan(1))
          text = fmt::format("(promote {} {})", text, name_of(other));
        return text;
      }
      case Kind::Within: return name_of(operands[0]);
      case Kind::Quotient:
        return operands[1].constant() ? apply("div", operands)
                                      : uninterpreted("//", Sort::Int, operands);
      case Kind::Wrap: return spell_wrap(term);
      case Kind::Sum:
        return uninterpreted(fmt::format("sum {}", operands[1]->id), term->sort,
                             std::span(operands).first(1));
      case Kind::Literal:
        return term->sort == Sort::Real ? decimal(std::bit_cast<double>(term->number))
                                        : fmt::format("((_ to_fp 11 53) #x{:016x})",
                                                      static_cast<std::uint64_t>(term->number));
      case Kind::Function: return spell_function(term);
      case Kind::Theory: return apply(term->name, operands);
      case Kind::Ite: {
        std::string text = "(ite " + name_of(operands[0]);
        for (const Term branch : {operands[1], operands[2]}) text += " " + as(term->sort, branch);
        return text + ")";
      }
      case Kind::Truth: return term.is_true() ? "true" : "false";
      case Kind::AtLeastZero: return fmt::format("(>= {} 0)", name_of(operands[0]));
      case Kind::IsZero: return fmt::format("(= {} 0)", name_of(operands[0]));
      case Kind::Same: return apply("=", operands);
      case Kind::Not: return apply("not", operands);
      case Kind::And: return apply("and", operands);
    }
    return {};
  }

  void add_axioms(Term term, const std::string& name) {
    Terms& terms = term.table();
    if (term.is(Kind::Natural) || term.is(Kind::Digit)) {
      assert_that(at_least_zero(term));
    } else if (term.is(Kind::DType)) {
      axiom(fmt::format("(and (<= 0 {0}) (< {0} {1}))", name, kDTypes.size()));
    } else if (term.is(Kind::Proved)) {
      assert_that(~term | term[0]);
    } else if (term.is(Kind::Quotient) && !term[1].constant()) {
      const Term rest = term[0] - (term * term[1]);
      assert_that(at_most(term[1], terms.integer(0)) | (at_least_zero(rest) & less(rest, term[1])));
    } else if (term.is(Kind::Polynomial) && encoding_ != Encoding::Whole) {
      add_product_axioms(term);
    }
  }

  /// What is lost with the meaning of `*`, and often missed.
  void add_product_axioms(Term term) {
    const Monomial& first = term.monomials().front();
    if (term.monomials().size() != 1 || first.coefficient != 1 || term->sort != Sort::Int) return;
    const Term a = term.table().polynomial({{1, {first.factors.begin(), first.factors.end() - 1}}});
    const Term b = first.factors.back();
    assert_that(same(same(term, 0), same(a, 0) | same(b, 0)));
    assert_that((~same(a, 1) | same(term, b)) & (~same(b, 1) | same(term, a)));
    // The tangent planes at (1, 1) and (2, 2).
    for (const Integer k : {1, 2}) {
      assert_that(~(at_least_zero(a - k) & at_least_zero(b - k)) |
                  at_most(((a + b) * k) - (k * k), term));
    }
  }

  Encoding encoding_;
  std::string text_;
  std::unordered_map<Term, std::string, Term::Hash> names_;
  std::unordered_map<Term, std::size_t, Term::Hash> unfolded_;
  std::map<std::string, std::size_t> functions_;
};

}  // namespace

Query encode(const TermList& formulas, Encoding encoding, const TermList& wanted) {
  Encoder encoder(encoding);
  for (const Term formula : formulas) encoder.assert_that(formula);
  Query query;
  for (const Term term : wanted) query.names.push_back(encoder.name_of(term));
  query.text = std::move(encoder).text();
  query.has_floats = query.text.find("Float") != std::string::npos;
  return query;
}

/// Most pairs of dtypes promote to the later one.
std::string smt_preamble() {
  std::string table = "b";
  for (std::size_t b = 0; b < kDTypes.size(); ++b) {
    for (std::size_t a = 0; a < b; ++a) {
      const DType both = promote(kDTypes.at(a), kDTypes.at(b)).value_or(kDTypes.at(b));
      if (both == kDTypes.at(b)) continue;
      table = fmt::format("(ite (and (= a {}) (= b {})) {} {})", a, b,
                          std::ranges::find(kDTypes, both) - kDTypes.begin(), table);
    }
  }
  return fmt::format(
      "(declare-sort Element 0)\n"
      "(define-fun ordered ((a Int) (b Int)) Int {})\n"
      "(define-fun promote ((a Int) (b Int)) Int (ite (< a b) (ordered a b) (ordered b a)))\n"
      "(define-fun float_of ((n Int)) Float32 ((_ to_fp 8 24) RNE ((_ int2bv 64) n)))\n"
      "(define-fun double_of ((n Int)) Float64 ((_ to_fp 11 53) RNE ((_ int2bv 64) n)))\n"
      "(define-fun integer_of ((x Float64)) Int (bv2nat ((_ fp.to_sbv 64) RTZ x)))\n",
      table);
}

}  // namespace reknit::engine::prove
