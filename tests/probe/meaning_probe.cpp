// Answers tests/pytorch/test_meanings.py: for each call that it reads, a line of JSON with what the
// op's meaning makes of it. With --list it prints instead the ops that have meanings.

#include <bit>
#include <cmath>
#include <exception>
#include <iostream>

#include <fmt/format.h>

#include "engine/tools/prove/dtypes.h"
#include "engine/tools/prove/elements.h"
#include "engine/tools/prove/evaluator.h"
#include "engine/tools/prove/solver.h"
#include "tests/probe/call_decoder.h"
#include "tests/probe/kernel_case.h"

namespace reknit::probe {
namespace {

using namespace engine::prove;  // NOLINT(google-build-using-namespace)
using engine::Datum;

/// Of a term over the reals. It is NaN if that has a function of which nothing is known.
double approximate(Term term) {
  const auto operand = [&](std::size_t i) { return approximate(term[i]); };
  switch (term->kind) {
    case Kind::Literal: return std::bit_cast<double>(term->number);
    case Kind::Truth: return static_cast<double>(term->number);
    case Kind::Ite: return std::isnan(operand(0)) ? NAN : operand(operand(0) != 0 ? 1 : 2);
    case Kind::AtLeastZero:
      return std::isnan(operand(0)) ? NAN : static_cast<double>(operand(0) >= 0);
    case Kind::IsZero: return std::isnan(operand(0)) ? NAN : static_cast<double>(operand(0) == 0);
    case Kind::Not: return 1 - operand(0);
    case Kind::And: return operand(0) * operand(1);
    case Kind::Theory: return 1 / operand(0);
    case Kind::Polynomial: break;
    default:
      if (term->name.starts_with("exp ")) return std::exp(operand(0));
      if (term->name.starts_with("rsqrt ")) return 1 / std::sqrt(operand(0));
      return term->name == "trunc" ? std::trunc(operand(0)) : NAN;
  }
  double total = 0;
  for (const Monomial& monomial : term.monomials()) {
    auto product = static_cast<double>(monomial.coefficient);
    for (const Term atom : monomial.factors) product *= approximate(atom);
    total += product;
  }
  return total;
}

/// Evaluates meanings on tensors whose elements are constants.
class Reader {
 public:
  explicit Reader(Domain domain) : domain_(domain), context_{{}, domain == Domain::Reals} {}

  Json answer(const std::string& line) try {
    engine::Types types;
    DecodedCall call(line, types);
    const KernelCase data(line, types);
    Case current(context_);
    SymEvaluator evaluator(current, meanings_, program_);
    const Datum result = evaluator.call(
        call.op(), map_leaves(call.arguments(), call.arena(), [&](const Datum& leaf) {
          if (!leaf.is_tensor()) return leaf;
          return tensor_of(std::get<engine::Tensor>(data.region.given[leaf.id().index()].contents),
                           current);
        }));
    current.read_under(current.facts(), domain_);
    Json results = Json::array();
    engine::for_each_leaf({&result, 1}, [&](const Datum& leaf) {
      results.push_back(describe(*as<SymTensor>(leaf), current));
    });
    return {{"results", results}};
  } catch (const NoValue&) {
    return {{"raises", true}};
  } catch (const Unmodelled& gap) {
    return {{"unmodelled", gap.what()}};
  }

 private:
  Datum tensor_of(const engine::Tensor& tensor, Case& current) {
    TermList shape;
    for (const std::int64_t size : tensor.sizes()) shape.push_back(context_.terms.integer(size));
    const Term dtype = code_of(tensor.dtype(), context_.terms);
    const auto at = [this, &tensor, &current, dtype](std::span<const Term> index) {
      std::int64_t position = 0;
      for (std::size_t i = 0; i < index.size(); ++i) {
        const std::optional<Integer> k = index[i].constant();
        // As in a sum that is too long to be unrolled, or in a branch that is not taken.
        if (!k || *k < 0 || *k >= tensor.sizes()[i])
          return Elements(current, dtype).unknown("outside", {});
        position = (position * tensor.sizes()[i]) + static_cast<std::int64_t>(*k);
      }
      const Datum number = tensor.get(position);
      const Term element = Elements(current, dtype).convert(current.scalar_of(number).value());
      known_[element] = number;
      return element;
    };
    return current.box(SymTensor{std::move(shape), dtype, at});
  }

  /// As text, since JSON has no NaN; or null if the meaning does not say.
  Json value_of(Term element) {
    if (domain_ == Domain::Reals) {
      const double value = approximate(element);
      return std::isfinite(value) ? Json(fmt::format("{}", value)) : Json();
    }
    if (const std::optional<Integer> value = element.constant()) return fmt::format("{}", *value);
    if (element->has(TermNode::kUnknownValue)) return {};
    if (!known_.contains(element)) known_[element] = solver_.model({}, {element}).value().front();
    const Datum value = known_[element];
    return value.is(Datum::Kind::Float) ? fmt::format("{}", value.as_float())
                                        : engine::to_string(value);
  }

  /// Some elements, by their row-major positions.
  Json describe(const SymTensor& tensor, Case& current) {
    constexpr std::int64_t kSamples = 5;
    std::vector<std::int64_t> sizes;
    std::int64_t count = 1;
    for (const Term size : tensor.shape) {
      count *= sizes.emplace_back(
          static_cast<std::int64_t>(current.facts()->normal(size).constant().value()));
    }
    Json elements = Json::object();
    for (std::int64_t sample = 0; sample < std::min(count, kSamples); ++sample) {
      const std::int64_t position =
          count <= kSamples ? sample : sample * (count - 1) / (kSamples - 1);
      TermList index(sizes.size());
      for (std::int64_t i = std::ssize(sizes) - 1, rest = position; i >= 0; rest /= sizes[i--])
        index[i] = context_.terms.integer(rest % sizes[i]);
      elements[std::to_string(position)] = value_of(current.facts()->normal(tensor.at(index)));
    }
    const std::string dtype = name_of(dtype_of(current.facts()->normal(tensor.dtype)).value());
    return {{"dtype", dtype}, {"sizes", sizes}, {"elements", elements}};
  }

  Domain domain_;
  Context context_;
  std::deque<dsl::Definition> no_bodies_;
  Meanings meanings_{no_bodies_};
  engine::Program program_;
  Solver solver_{"z3"};
  engine::FlatMap<Term, Datum, Term::Hash> known_;
};

}  // namespace
}  // namespace reknit::probe

int main(int argc, char** argv) try {
  using reknit::engine::prove::Domain;
  if (argc > 1 && std::string_view(argv[1]) == "--list") {
    for (const auto* op : reknit::engine::prove::Meanings::shipped_ops())
      fmt::print("{}\n", op->name());
    return 0;
  }
  reknit::probe::Reader exact(Domain::Exact);
  reknit::probe::Reader real(Domain::Reals);
  for (std::string line; std::getline(std::cin, line);) {
    const reknit::probe::Json answer = {{"exact", exact.answer(line)}, {"real", real.answer(line)}};
    std::cout << answer << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
