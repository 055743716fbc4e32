#include "engine/tools/prove/case.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "engine/tools/prove/dtypes.h"

namespace reknit::engine::prove {
namespace {

Term real_constant(double value, Terms& terms) {
  constexpr double kLargestWhole = 1 << 30;
  if (value == std::floor(value) && std::abs(value) <= kLargestWhole)
    return terms.integer(static_cast<std::int64_t>(value));
  const auto bits = std::bit_cast<std::int64_t>(value);
  // No real number is infinite, so nothing is known of this one.
  if (!std::isfinite(value)) return terms.function(std::to_string(value), Sort::Real, {});
  return terms.intern({Kind::Literal, Sort::Real, bits});
}

Term double_constant(double value, Terms& terms) {
  const double canonical = std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
  return terms.intern({Kind::Literal, Sort::Double, std::bit_cast<std::int64_t>(canonical)});
}

bool is_pending(const Datum& datum) {
  return datum.is_list() ? std::ranges::any_of(datum.items(), is_pending)
                         : as<Pending>(datum) != nullptr;
}

}  // namespace

std::size_t Trail::choose(std::size_t count) {
  if (next_ == steps_.size()) steps_.push_back({0, count});
  return steps_[next_++].taken;
}

bool Trail::advance() {
  next_ = 0;
  while (!steps_.empty() && steps_.back().taken + 1 == steps_.back().count) steps_.pop_back();
  if (!steps_.empty()) ++steps_.back().taken;
  return !steps_.empty();
}

Case::Case(Context& context)
    : context_(context), facts_(context.no_facts), workspace_(context.workspace) {
  workspace_.reset(0);
}

std::size_t Case::choose(std::size_t count) {
  if (count == 0) throw Vacuous();
  if (count == 1) return 0;
  if (reads_elements()) throw Unmodelled("an element depends on what proofs do not follow");
  return context_.trail.choose(count);
}

void Case::assume(Term condition) {
  facts_ = facts_->with(condition);
  if (facts_->are_contradictory()) throw Vacuous();
}

bool Case::branch(Term condition) {
  const Term open = facts_->normal(condition);
  if (open.is(Kind::Truth)) return open.is_true();
  if (reads_elements()) throw Undecided(open);
  const bool holds = choose(2) == 0;
  assume(holds ? condition : ~condition);
  return holds;
}

std::int64_t Case::enumerate(Term integer, std::int64_t least, std::int64_t most) {
  if (const std::optional<Integer> value = facts_->normal(integer).constant())
    return static_cast<std::int64_t>(std::clamp<Integer>(*value, least - 1, most + 1));
  for (std::int64_t value = least; value <= most; ++value) {
    if (branch(same(integer, value))) return value;
  }
  return branch(at_least_zero(integer - least)) ? most + 1 : least - 1;
}

/// The common ones come first, for the sake of counterexamples.
DType Case::enumerate_dtype(Term dtype) {
  const auto is_open = [](Term part) { return part.is(Kind::DType); };
  while (const Term open = find_part(facts_->normal(dtype), is_open)) {
    const auto is_it = [&](DType each) { return branch(same(open, code_of(each, terms()))); };
    if (!is_it(DType::Float32) && !is_it(DType::Int64) && std::ranges::none_of(kDTypes, is_it))
      throw Vacuous();
  }
  const std::optional<DType> known = dtype_of(facts_->normal(dtype));
  if (!known) throw Unmodelled("a dtype depends on sizes");
  return *known;
}

bool Case::presume(Term condition) {
  if (!presumptions_) return branch(condition);
  if (facts_->imply(~condition)) return false;
  if (!facts_->imply(condition) && std::ranges::count(*presumptions_, condition) == 0)
    presumptions_->push_back(condition);
  return true;
}

void Case::read_under(Facts::Ptr facts, Domain domain) {
  facts_ = std::move(facts);
  domain_ = domain;
  reads_.clear();
  workspace_.spend(1);
}

Term Case::settled(Term integer) {
  const auto is_choice = [](Term part) {
    return part.is(Kind::Ite) && !part[0]->has(TermNode::kData) && !part[0]->has_summed_digit() &&
           !is_about_dtypes(part[0]);
  };
  const Term normal = facts_->normal(integer);
  const bool may_fork = normal->has(TermNode::kChoice) && !normal->has(TermNode::kData);
  const Term choice = may_fork ? find_part(normal, is_choice) : Term();
  if (choice) throw Undecided(choice[0]);
  return normal;
}

Term Case::fresh(Kind kind, Sort sort) {
  if (reads_elements()) throw Unmodelled("an element depends on what proofs do not follow");
  return terms().intern({kind, sort, static_cast<std::int64_t>(next_ordinal())});
}

Datum Case::datum_of(const Scalar& scalar) {
  const Term term = scalar.term;
  if (scalar.is(Scalar::Kind::Bool) && term.is(Kind::Truth)) return Datum::boolean(term.is_true());
  const std::optional<Integer> value = term.constant();
  if (scalar.is(Scalar::Kind::Int) && value && *value == static_cast<std::int64_t>(*value))
    return Datum::integer(static_cast<std::int64_t>(*value));
  if (scalar.is(Scalar::Kind::DType)) {
    if (const std::optional<DType> dtype = dtype_of(term)) return Datum::of(*dtype);
  }
  return box(scalar);
}

Datum Case::integers(std::span<const Term> terms) {
  const std::span<Datum> items = workspace_.allocate(terms.size());
  std::ranges::transform(terms, items.begin(), [&](Term term) { return integer(term); });
  return Datum::list(items);
}

std::optional<Scalar> Case::scalar_of(const Datum& datum) const {
  using enum Scalar::Kind;
  switch (datum.kind()) {
    case Datum::Kind::Bool: return Scalar{Bool, terms().truth(datum.as_bool())};
    case Datum::Kind::Int: return Scalar{Int, terms().integer(datum.as_int())};
    case Datum::Kind::Float:
      return Scalar{Float, (context_.over_reals ? real_constant : double_constant)(datum.as_float(),
                                                                                   terms())};
    case Datum::Kind::String: return Scalar{String, terms().code_of(datum.text())};
    case Datum::Kind::DType: return Scalar{DType, code_of(datum.as_dtype(), terms())};
    default: break;
  }
  const auto* scalar = as<Scalar>(datum);
  return scalar != nullptr ? std::optional(*scalar) : std::nullopt;
}

Term Case::term_of(const Datum& datum, Scalar::Kind kind) const {
  if (is_anything(datum)) throw Unmodelled("an argument comes from what proofs do not follow");
  const std::optional<Scalar> scalar = scalar_of(datum);
  if (scalar && scalar->is(Scalar::Kind::Bool) && kind == Scalar::Kind::Int)
    return ite(scalar->term, terms().integer(1), terms().integer(0));
  if (!scalar || !scalar->is(kind)) throw NoValue();
  return scalar->term;
}

TermList Case::integers_of(const Datum& list) const {
  if (!list.is_list()) term_of(list, Scalar::Kind::Int);
  if (!list.is_list()) throw NoValue();
  TermList items;
  items.reserve(list.items().size());
  for (const Datum& item : list.items()) items.push_back(term_of(item, Scalar::Kind::Int));
  return items;
}

Datum Case::forced(const Datum& datum) {
  if (const auto* pending = as<Pending>(datum)) {
    if (!pending->chosen.is_bound()) pending->chosen = forced(pending->choose());
    return pending->chosen;
  }
  if (!is_pending(datum)) return datum;
  const std::span<Datum> items = workspace_.allocate(datum.items().size());
  for (std::size_t i = 0; i < items.size(); ++i) items[i] = forced(datum.items()[i]);
  return Datum::list(items);
}

SymCall& Case::add_call(const Op& op, Arguments arguments) {
  return calls_.emplace_back(SymCall{&op, {arguments.begin(), arguments.end()}, {}});
}

}  // namespace reknit::engine::prove
