// The part of refutation.h that puts a case into words.

#include <algorithm>
#include <bit>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/tools/prove/refutation.h"

namespace reknit::engine::prove {
namespace {

Datum as_chosen(const Datum& datum) {
  const auto* pending = as<Pending>(datum);
  return pending != nullptr ? pending->chosen : datum;
}

template <class Visit>
void for_each_tensor(const Datum& datum, const Visit& visit) {
  const Datum chosen = as_chosen(datum);
  if (const auto* tensor = as<SymTensor>(chosen)) visit(*tensor);
  for (const Datum& item : chosen.is_list() ? chosen.items() : Arguments())
    for_each_tensor(item, visit);
}

class Describer {
 public:
  Describer(Subgraph& subgraph, const Facts& facts) : subgraph_(subgraph), facts_(facts) {}

  std::string spell(Term term) {
    term = facts_.normal(term);
    if (term.is(Kind::Truth)) return term.is_true() ? "True" : "False";
    if (term.is(Kind::Literal)) return to_string(Datum::real(std::bit_cast<double>(term->number)));
    if (!term.is(Kind::Polynomial)) {
      if (std::ranges::count(unknowns_, term) == 0) unknowns_.push_back(term);
      return fmt::format("n{}", std::ranges::find(unknowns_, term) - unknowns_.begin());
    }
    std::vector<std::string> parts;
    for (const Monomial& monomial : term.monomials()) {
      std::vector<std::string> factors;
      if (monomial.coefficient != 1 || monomial.factors.empty())
        factors.push_back(fmt::format("{}", monomial.coefficient));
      for (const Term atom : monomial.factors) factors.push_back(spell(atom));
      parts.push_back(fmt::format("{}", fmt::join(factors, "*")));
    }
    return parts.empty() ? "0" : fmt::format("{}", fmt::join(parts, " + "));
  }

  std::string spell(const Datum& given) {
    const Datum datum = as_chosen(given);
    if (!datum.is_bound() || is_anything(datum)) return "_";
    if (const auto* tensor = as<SymTensor>(datum)) return subgraph_.name_of(*tensor);
    if (const auto* scalar = as<Scalar>(datum)) {
      return scalar->is(Scalar::Kind::DType) || scalar->is(Scalar::Kind::String)
                 ? "_"
                 : spell(scalar->term);
    }
    return datum.is_list() ? "[" + spell_all(datum.items()) + "]" : to_string(datum);
  }

  template <class Items>
  std::string spell_all(const Items& items) {
    std::vector<std::string> parts;
    parts.reserve(items.size());
    for (const auto& item : items) parts.push_back(spell(item));
    return fmt::format("{}", fmt::join(parts, ", "));
  }

 private:
  Subgraph& subgraph_;
  const Facts& facts_;
  TermList unknowns_;
};

}  // namespace

Subgraph::Subgraph(const dsl::Rule& rule, Arguments slots, std::vector<const SymCall*> matched)
    : calls(std::move(matched)) {
  for (std::size_t slot = 0; slot < rule.variables.size(); ++slot) {
    const auto* tensor = as<SymTensor>(as_chosen(slots[slot]));
    if (tensor != nullptr && !rule.variables[slot].name.empty())
      names.emplace_back(tensor, rule.variables[slot].name);
  }
  for (const SymCall* call : calls) {
    for_each_tensor(Datum::list(call->arguments), [&](const SymTensor& tensor) {
      if (tensor.call == nullptr && std::ranges::count(inputs, &tensor) == 0)
        inputs.push_back(&tensor);
    });
  }
}

std::string Subgraph::name_of(const SymTensor& tensor) {
  const auto known =
      std::ranges::find_if(names, [&](const auto& each) { return each.first == &tensor; });
  if (known != names.end()) return known->second;
  return names.emplace_back(&tensor, fmt::format("t{}", names.size())).second;
}

std::string describe(Subgraph subgraph, const Case& owner) {
  Describer describer(subgraph, *owner.facts());
  std::vector<std::string> lines;
  lines.reserve(subgraph.inputs.size() + subgraph.calls.size());
  for (const SymTensor* input : subgraph.inputs) {
    lines.push_back(
        fmt::format("{}: [{}]", subgraph.name_of(*input), describer.spell_all(input->shape)));
  }
  for (const SymCall* call : subgraph.calls) {
    const std::string arguments = describer.spell_all(call->arguments);
    lines.push_back(fmt::format("{} = {}({})", describer.spell(call->result),
                                call->op->short_name(), arguments));
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

}  // namespace reknit::engine::prove
