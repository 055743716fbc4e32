// The simplifier decides most of a proof before z3 is asked, so it is held against plain numbers.

#include "engine/tools/prove/facts.h"

#include <array>
#include <random>

#include <doctest/doctest.h>

#include "engine/tools/prove/division.h"

namespace reknit::engine::prove {
namespace {

constexpr std::size_t kUnknowns = 4;
using Point = std::array<Integer, kUnknowns>;

Integer floor_of(Integer a, Integer b) { return b <= 0 ? 0 : (a - (((a % b) + b) % b)) / b; }

Integer value_at(Term term, const Point& point) {
  const auto operand = [&](std::size_t i) { return value_at(term[i], point); };
  Integer sum = 0;
  switch (term->kind) {
    case Kind::Natural:
    case Kind::Digit: return point.at(static_cast<std::size_t>(term->number));
    case Kind::Within: return operand(0);
    case Kind::Quotient: return floor_of(operand(0), operand(1));
    case Kind::Ite: return operand(operand(0) != 0 ? 1 : 2);
    case Kind::Truth: return term->number;
    case Kind::AtLeastZero: return operand(0) >= 0 ? 1 : 0;
    case Kind::IsZero: return operand(0) == 0 ? 1 : 0;
    case Kind::Not: return 1 - operand(0);
    case Kind::And: return operand(0) * operand(1);
    default: REQUIRE(term.is(Kind::Polynomial));
  }
  for (const Monomial& monomial : term.monomials()) {
    Integer product = monomial.coefficient;
    for (const Term factor : monomial.factors) product *= value_at(factor, point);
    sum += product;
  }
  return sum;
}

template <class Visit>
void for_each_point(const Visit& visit) {
  constexpr Integer kValues = 5;
  for (Integer code = 0; code < kValues * kValues * kValues * kValues; ++code) {
    Point point{};
    Integer rest = code;
    for (Integer& value : point) value = std::exchange(rest, rest / kValues) % kValues;
    visit(point);
  }
}

class RandomTerms {
 public:
  Term natural(std::size_t ordinal) {
    return terms_.intern({Kind::Natural, Sort::Int, static_cast<std::int64_t>(ordinal)});
  }
  Term digit(std::int64_t ordinal, Term extent) {
    return terms_.intern({Kind::Digit, Sort::Int, ordinal, {}, {extent}});
  }
  Term number(int depth) {
    switch (below(depth > 0 ? 7 : 3)) {
      case 0: return terms_.integer(static_cast<Integer>(below(4)));
      case 1:
      case 2: return natural(below(kUnknowns));
      default: break;
    }
    const Term a = number(depth - 1);
    const Term b = number(depth - 1);
    return std::array{a + b, a - b, a * b, a * b, ite(less(a, b), a, b)}.at(below(5));
  }
  Term condition() {
    const Term a = number(2);
    const Term b = number(2);
    return std::array{same(a, b), same(a, b), ~same(a, b), at_most(a, b), less(a, b)}.at(below(5));
  }
  std::size_t below(std::size_t limit) { return random_() % limit; }

 private:
  Terms terms_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
};

TEST_CASE("a normal term has the same value wherever the facts hold") {
  RandomTerms random;
  int simplified = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::array conditions{random.condition(), random.condition(), random.condition()};
    Facts::Ptr facts = std::make_shared<const Facts>();
    for (const Term condition : conditions) facts = facts->with(condition);
    const Term term = round % 2 == 0 ? random.condition() : random.number(3);
    const Term normal = facts->are_contradictory() ? Term() : facts->normal(term);
    simplified += normal && normal != term ? 1 : 0;
    bool agrees = true;
    for_each_point([&](const Point& point) {
      const auto holds = [&](Term condition) { return value_at(condition, point) != 0; };
      if (std::ranges::all_of(conditions, holds))
        agrees = agrees && normal && value_at(normal, point) == value_at(term, point);
    });
    REQUIRE_MESSAGE(agrees, "round ", round);
  }
  CHECK(simplified > 200);
}

TEST_CASE("a position is divided as its value is") {
  RandomTerms random;
  const Term rows = random.natural(0);
  const Term columns = random.natural(1);
  const Term row = random.digit(2, rows);
  const Term column = random.digit(3, columns);
  const Facts::Ptr facts =
      std::make_shared<const Facts>()->with(at_least_zero(rows - 1) & at_least_zero(columns - 1));
  const Term two = rows.table().integer(2);
  const std::array weights{two - 1, two, rows, columns, columns * 2, rows * columns, columns + 1};
  for (int round = 0; round < 1000; ++round) {
    const auto weight = [&] { return weights.at(random.below(weights.size())); };
    const Term high = row * weight();
    const Term low = column * weight();
    const Term dividend = high + low + (weight() * (static_cast<Integer>(random.below(3)) - 1));
    const Term divisor = weight();
    const Division division = divide(*facts, dividend, divisor);
    bool agrees = true;
    for_each_point([&](const Point& point) {
      if (point[2] >= point[0] || point[3] >= point[1]) return;
      const Integer a = value_at(dividend, point);
      const Integer b = value_at(divisor, point);
      agrees = agrees && value_at(division.quotient, point) == floor_of(a, b) &&
               value_at(division.remainder, point) == a - (floor_of(a, b) * b);
    });
    REQUIRE_MESSAGE(agrees, "round ", round);
  }
}

}  // namespace
}  // namespace reknit::engine::prove
