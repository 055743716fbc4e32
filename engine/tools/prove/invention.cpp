#include "engine/tools/prove/invention.h"

namespace reknit::engine::prove {
namespace {

using Base = SchemaType::Base;
using Role = Parameter::Role;

const Parameter& parameter_of(const Wish& wish) {
  static const Parameter kTensor{.type = {.base = Base::Tensor}};
  return wish.op != nullptr ? wish.op->parameters[wish.position] : kTensor;
}

}  // namespace

Datum Inventor::invent(const Wish& wish, Arguments earlier) {
  const Role role = parameter_of(wish).role;
  if (role != Role::Index && role != Role::Start && role != Role::End)
    return case_.box(Pending{[this, wish] { return choose(wish); }});
  // An end is its start and a width, which is then a plain factor of the number of elements.
  const Term offset = case_.fresh(Kind::Natural);
  const Scalar* start =
      role == Role::End && !earlier.empty() ? as<Scalar>(earlier.back()) : nullptr;
  const bool follows_start = start != nullptr && case_.facts()->imply(at_least_zero(start->term));
  return case_.integer(follows_start ? start->term + offset : offset);
}

std::size_t Inventor::longest_run(const Wish& wish) const {
  const Parameter& parameter = parameter_of(wish);
  const ProofBounds& bounds = case_.context().bounds;
  if (parameter.type.base == Base::Tensor) return bounds.max_pieces;
  // A pad has two amounts for each dimension, and a split a size for each piece.
  return parameter.role == Role::Plain ? std::max(2 * bounds.max_rank, bounds.max_pieces)
                                       : std::max<std::size_t>(bounds.max_rank, 1);
}

Datum Inventor::invent_stretch(const Wish& wish) {
  const bool is_of_tensors = parameter_of(wish).type.base == Base::Tensor;
  return choose_items(wish, case_.choose(longest_run(wish) + (is_of_tensors ? 0 : 1)));
}

Datum Inventor::choose(const Wish& wish) {
  const SchemaType& type = parameter_of(wish).type;
  if (type.base >= Base::Layout) return anything();
  if ((wish.is_item ? type.optional_items : type.optional) && case_.choose(2) == 0)
    return Datum::none();
  if (type.list && !wish.is_item) return choose_items(wish, case_.choose(longest_run(wish) + 1));
  return choose_item(wish);
}

Datum Inventor::choose_items(const Wish& wish, std::size_t count) {
  const std::span<Datum> items = case_.workspace().allocate(count);
  for (Datum& item : items) item = choose(wish.item());
  return Datum::list(items);
}

Datum Inventor::choose_item(const Wish& wish) {
  const Parameter& parameter = parameter_of(wish);
  switch (parameter.type.base) {
    case Base::Tensor: {
      const bool may_be_number =
          wish.op != nullptr && !wish.is_item && wish.op->is(Trait::TakesNumbers);
      return may_be_number && case_.choose(2) == 1 ? choose_number() : choose_tensor();
    }
    case Base::Int:
      if (parameter.role == Role::Dim || parameter.role == Role::NewDim) {
        const std::size_t dims = std::max<std::size_t>(case_.context().bounds.max_rank, 1);
        return Datum::integer(static_cast<std::int64_t>(case_.choose(dims)));
      }
      return case_.integer(
          case_.fresh(parameter.role == Role::Plain ? Kind::Variable : Kind::Natural));
    case Base::Float:
      return case_.box(
          Scalar{Scalar::Kind::Float, case_.fresh(Kind::Variable, case_.float_sort())});
    case Base::Bool: return case_.boolean(case_.fresh(Kind::Variable, Sort::Bool));
    case Base::Scalar: return choose_number();
    case Base::String: return case_.box(Scalar{Scalar::Kind::String, case_.fresh(Kind::Natural)});
    case Base::DType: return case_.dtype(case_.fresh(Kind::DType));
    default: return anything();
  }
}

Datum Inventor::choose_number() {
  switch (case_.choose(3)) {
    case 0: return case_.integer(case_.fresh(Kind::Variable));
    case 1:
      return case_.box(
          Scalar{Scalar::Kind::Float, case_.fresh(Kind::Variable, case_.float_sort())});
    default: return case_.boolean(case_.fresh(Kind::Variable, Sort::Bool));
  }
}

Datum Inventor::choose_tensor() {
  TermList shape(case_.choose(case_.context().bounds.max_rank + 1));
  for (Term& size : shape) size = case_.fresh(Kind::Natural);
  return evaluator_.input(std::move(shape), case_.fresh(Kind::DType));
}

void Inventor::require_resolved(const Op& op, Arguments arguments) {
  const Role role = op.parameters[arguments.size() - 1].role;
  if (role == Role::Plain) return;
  const Datum argument = case_.forced(arguments.back());
  if (is_anything(argument)) return;
  const bool is_bound = role == Role::Start || role == Role::End;
  if (argument.is_none() && is_bound) throw NoValue();
  if (argument.is_none()) return;
  for_each_leaf({&argument, 1}, [&](const Datum& item) {
    evaluator_.require(at_least_zero(case_.term_of(item, Scalar::Kind::Int)));
  });
  const std::optional<std::size_t> dim_at = op.position_of("dim");
  if (!is_bound || !dim_at) return;

  const auto* operand = as<SymTensor>(case_.forced(arguments.front()));
  if (operand == nullptr) throw NoValue();
  const auto rank = std::ssize(operand->shape);
  const std::int64_t dim = case_.enumerate(
      case_.term_of(case_.forced(arguments[*dim_at]), Scalar::Kind::Int), -rank, rank - 1);
  if (dim < -rank || dim >= rank) throw NoValue();
  const Term bound = case_.term_of(argument, Scalar::Kind::Int);
  evaluator_.require(at_most(bound, operand->shape[static_cast<std::size_t>((dim + rank) % rank)]));
  // A constant start may be spelled in any way.
  if (const auto* start = as<Scalar>(arguments[arguments.size() - 2]);
      start != nullptr && role == Role::End)
    evaluator_.require(at_most(start->term, bound));
}

}  // namespace reknit::engine::prove
