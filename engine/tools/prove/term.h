#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "engine/support/flat_hash.h"
#include "engine/support/function_ref.h"

// The formulas of a proof. They are interned, and numbers are polynomials in a normal form, so most
// that are equal are one object and never reach the solver.

namespace reknit::engine::prove {

/// What a proof cannot express. Its text is a clause that says what.
class Unmodelled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Wide enough for the bounds of `int64`, and their sums.
using Integer = __int128_t;

enum class Sort : std::uint8_t { Bool, Int, Real, Half, BFloat, Float, Double, Element };

constexpr bool is_ieee(Sort sort) { return sort >= Sort::Half && sort <= Sort::Double; }

enum class Kind : std::uint8_t {
  //               operands           number
  Polynomial,   // (its monomials)
  Variable,     //                    an ordinal
  Natural,      //                    an ordinal
  DType,        // what it hangs on   an ordinal
  Promotion,    // dtypes
  Digit,        // its extent         an ordinal; below zero, the depth of the sum that runs over it
  Within,       // a value, an extent that it is known to lie below
  Quotient,     // a dividend, a positive divisor
  Wrap,         // an integer         its bits, negative if it is signed
  Sum,          // an extent, a summand in the `Bound` of the same number
  Bound,        //                    one more than that of any sum inside
  Literal,      //                    the bits of a double
  Function,     // arguments; it is uninterpreted
  Theory,       // arguments; its name is SMT-LIB
  Ite,          // a condition, if true, if false
  Truth,        //                    0 or 1
  AtLeastZero,  // a number
  IsZero,       // a number
  Same,         // two of another sort
  Proved,       // what it implies    which question it answers
  Not,          //
  And,          //
};

struct TermNode;
struct Monomial;
class Terms;

class Term {
 public:
  Term() = default;
  explicit Term(const TermNode* node) : node_(node) {}

  const TermNode* operator->() const { return node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Term&) const = default;
  /// By age, which unlike an address is the same in every run.
  bool operator<(Term other) const;

  bool is(Kind kind) const;
  Term operator[](std::size_t operand) const;
  Terms& table() const;
  /// Of a number. The highest degree comes first, and an atom is its own.
  std::span<const Monomial> monomials() const;
  std::optional<Integer> constant() const;
  bool is_true() const;
  bool is_false() const;

  struct Hash {
    std::size_t operator()(Term term) const;
  };

 private:
  const TermNode* node_ = nullptr;
};

using TermList = std::vector<Term>;
using TermMap = FlatMap<Term, Term, Term::Hash>;
using Factors = boost::container::small_vector<Term, 4>;

// NOLINTNEXTLINE(bugprone-exception-escape): moving a small_vector never allocates.
struct Monomial {
  Integer coefficient = 0;
  Factors factors;  // Oldest first; a power repeats its atom.

  bool operator==(const Monomial&) const = default;
};

struct TermNode {
  /// What occurs in a term. The bits from `kSummed` up are the digits of sums, by depth.
  static constexpr std::uint32_t kDigit = 1U << 0U;  // A Digit or a Within.
  static constexpr std::uint32_t kWithin = 1U << 1U;
  static constexpr std::uint32_t kUnknownValue = 1U << 2U;  // A Function or a Sum.
  static constexpr std::uint32_t kFloat = 1U << 3U;
  static constexpr std::uint32_t kData = kUnknownValue | kFloat;  // As opposed to sizes.
  static constexpr std::uint32_t kChoice = 1U << 4U;              // An Ite or an And.
  static constexpr std::uint32_t kDType = 1U << 5U;
  static constexpr std::uint32_t kSummed = 1U << 6U;

  Kind kind = Kind::Polynomial;
  Sort sort = Sort::Int;
  std::int64_t number = 0;
  std::string name;
  TermList operands;
  std::vector<Monomial> monomials;

  Terms* table = nullptr;
  std::size_t id = 0;
  std::uint32_t parts = 0;
  std::uint64_t unknowns = 0;    // A bit for each, which others may share.
  std::optional<Integer> value;  // Of a constant.
  mutable Term negation;         // Once it has been asked for.
  std::int64_t height = 0;       // The greatest number of a Sum in it.

  bool has(std::uint32_t part) const { return (parts & part) != 0; }
  bool has_summed_digit() const { return parts >= kSummed; }
  bool is_number() const { return sort == Sort::Int || sort == Sort::Real; }
};

inline bool Term::operator<(Term other) const { return node_->id < other->id; }
inline bool Term::is(Kind kind) const { return node_->kind == kind; }
inline Term Term::operator[](std::size_t operand) const { return node_->operands[operand]; }
inline Terms& Term::table() const { return *node_->table; }
inline std::span<const Monomial> Term::monomials() const { return node_->monomials; }
inline std::optional<Integer> Term::constant() const { return node_->value; }
inline bool Term::is_true() const { return is(Kind::Truth) && node_->number == 1; }
inline bool Term::is_false() const { return is(Kind::Truth) && node_->number == 0; }
inline std::size_t Term::Hash::operator()(Term term) const { return mix(0, term->id); }

/// Owns the terms of one proof.
class Terms {
 public:
  Terms();
  Terms(const Terms&) = delete;
  Terms& operator=(const Terms&) = delete;
  ~Terms() = default;

  /// As it is given. The functions below the class simplify.
  Term intern(TermNode node);
  Term polynomial(std::vector<Monomial> monomials);
  Term integer(Integer value);
  Term truth(bool value) const { return truths_.at(value ? 1 : 0); }
  Term function(std::string name, Sort sort, TermList arguments);
  Term theory(std::string name, Sort sort, TermList arguments);

  /// Strings are compared as numbers.
  Term code_of(std::string_view text);
  const std::deque<std::string>& strings() const { return strings_; }

 private:
  friend Term operator+(Term a, Term b);
  friend Term operator*(Term a, Term b);

  struct Hash {
    std::size_t operator()(const TermNode* node) const;
  };
  struct Same {
    bool operator()(const TermNode* a, const TermNode* b) const;
  };

  std::deque<TermNode> nodes_;
  FlatSet<const TermNode*, Hash, Same> index_;
  std::array<Term, 2> truths_;
  std::array<Term, 32> small_integers_;  // From -16 on.
  // Every case repeats most of the arithmetic of the one before. The keys are pairs of ids.
  FlatMap<std::uint64_t, Term> sums_;
  FlatMap<std::uint64_t, Term> products_;
  std::deque<std::string> strings_;
};

Term operator+(Term a, Term b);
Term operator*(Term a, Term b);
inline Term operator+(Term a, Integer b) { return a + a.table().integer(b); }
inline Term operator*(Term a, Integer b) { return a * a.table().integer(b); }
inline Term operator-(Term a) { return a * -1; }
inline Term operator-(Term a, Term b) { return a + -b; }
inline Term operator-(Term a, Integer b) { return a + -b; }

/// The greatest monomial that divides each of a number's.
Monomial common_factor(Term number);
/// Absent unless nothing remains.
std::optional<Monomial> divided(const Monomial& dividend, const Monomial& divisor);

Term quotient(Term dividend, Term divisor);
Term within(Term value, Term extent);
/// `bits` is as in a Wrap.
Term wrapped(Term number, std::int64_t bits);
Term ite(Term condition, Term yes, Term no);

Term at_least_zero(Term number);
inline Term at_most(Term a, Term b) { return at_least_zero(b - a); }
Term same(Term a, Term b);
inline Term same(Term a, Integer b) { return same(a, a.table().integer(b)); }
Term operator~(Term condition);
Term operator&(Term a, Term b);
inline Term operator|(Term a, Term b) { return ~(~a & ~b); }
inline Term less(Term a, Term b) { return ~at_most(b, a); }

/// The same kind of term over changed operands, simplified again.
Term rebuilt(Term term, FunctionRef<Term(Term)> change);
/// Without its Withins.
Term bare(Term term);
/// The first part of a term that `is_it`, from the inside out, or null. Extents are no parts.
Term find_part(Term term, FunctionRef<bool(Term)> is_it);

}  // namespace reknit::engine::prove
