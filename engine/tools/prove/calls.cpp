// The part of the evaluator that chooses overloads, and finds what a call means.

#include <algorithm>

#include <fmt/format.h>

#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"
#include "engine/tools/prove/dtypes.h"
#include "engine/tools/prove/elements.h"
#include "engine/tools/prove/evaluator.h"

namespace reknit::engine::prove {
namespace {

using dsl::Expr;

/// A datum of the same kind that is not symbolic.
Datum stand_in(const Datum& datum, const SchemaType& wanted) {
  static const Type kTensor;
  if (as<SymTensor>(datum) != nullptr) return Datum::value(ValueId(0U), &kTensor);
  const auto* scalar = as<Scalar>(datum);
  if (scalar == nullptr) return datum;
  switch (scalar->kind) {
    case Scalar::Kind::Bool: return Datum::boolean(true);
    case Scalar::Kind::Int: return Datum::integer(0);
    case Scalar::Kind::String:
      return Datum::string(wanted.base == SchemaType::Base::Device ? "cpu" : "");
    case Scalar::Kind::DType: return Datum::of(DType::Float32);
    default: return Datum::real(0);
  }
}

bool is_open(const Datum& datum) { return is_anything(datum) || as<Pending>(datum) != nullptr; }

bool all_pass(const Op& op, Arguments arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!may_pass(op, i, arguments[i])) return false;
  }
  return true;
}

std::vector<Datum> defaults_of(const Op& op) {
  std::vector<Datum> arguments;
  arguments.reserve(op.parameters.size());
  for (const Parameter& each : op.parameters)
    arguments.push_back(each.default_value.value_or(Datum()));
  return arguments;
}

bool reads_slot(const Expr& body, std::size_t slot) {
  return dsl::any_part(
      body, [&](const Expr& part) { return part.kind == Expr::Kind::Read && part.slot == slot; });
}

std::vector<Datum> placed(const dsl::Overload& overload, Arguments operands) {
  std::vector<Datum> arguments = defaults_of(*overload.op);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (overload.sources[i] >= 0)
      arguments[i] = operands[static_cast<std::size_t>(overload.sources[i])];
  }
  return arguments;
}

}  // namespace

bool may_pass(const Op& op, std::size_t position, const Datum& argument) {
  if (is_open(argument)) return true;
  const SchemaType& type = op.parameters[position].type;
  if (!argument.is_list()) {
    const Datum plain = stand_in(argument, type);
    return fits(type, plain) && (type.base != SchemaType::Base::Tensor || !plain.is_number() ||
                                 op.is(Trait::TakesNumbers));
  }
  boost::container::small_vector<Datum, 8> items;
  for (const Datum& item : argument.items()) {
    if (!is_open(item)) items.push_back(stand_in(item, type));
  }
  return fits(type, Datum::list({items.data(), items.size()}));
}

/// The overload is chosen as `Interpreter::call` chooses it.
Datum SymEvaluator::call(const Expr& expr, Slots slots, Arguments operands) {
  const bool has_rest = !operands.empty() && expr.operands.back().kind == Expr::Kind::Splat;
  const Datum matched = expr.kind == Expr::Kind::CallBound ? slots[expr.slot] : Datum();
  if (is_anything(matched) || (has_rest && is_anything(operands.back())))
    throw Unmodelled("a call comes from what proofs do not follow");
  const Arguments rest = has_rest ? operands.back().items() : Arguments();

  // The matched op comes before its overloads, and one that the rest fills before the others.
  std::optional<std::pair<int, SymCall>> best;
  for (const dsl::Overload& overload : expr.overloads) {
    const Op& op = *overload.op;
    const Op& wanted = matched.is(Datum::Kind::Operator) ? matched.as_op() : op;
    const auto [from, to] = overload.gap();
    const int rank = (&op == &wanted ? 0 : 2) + (!has_rest || to == from + rest.size() ? 0 : 1);
    if (op.space != wanted.space || op.base != wanted.base || (best && best->first <= rank))
      continue;
    std::vector<Datum> arguments = placed(overload, operands);
    if ((!has_rest || put_rest(op, std::span(arguments).first(to), from, rest)) &&
        all_pass(op, arguments))
      best = {rank, {&op, std::move(arguments), {}}};
  }
  if (!best) throw NoValue();
  return call(*best->second.op, best->second.arguments);
}

/// The callee is an op, or the results of the links of a chain.
Datum SymEvaluator::call_value(const Datum& callee, const Datum& arguments) {
  if (is_anything(callee) || is_anything(arguments))
    throw Unmodelled("a call comes from what proofs do not follow");
  if (callee.is_list()) {
    Datum operand = arguments.items().front();
    for (const Datum& link : callee.items()) {
      const SymCall& matched = *as<SymTensor>(link)->call;
      const Datum first = case_.forced(matched.arguments.front());
      const Arguments given = case_.forced(Datum::list(matched.arguments)).items();
      operand = call(*matched.op,
                     map_leaves(given, case_.workspace().arena(),
                                [&](const Datum& leaf) { return leaf == first ? operand : leaf; }));
    }
    return operand;
  }
  std::vector<const Op*> ops = overloads_of(callee.as_op().space, callee.as_op().base);
  ops.insert(ops.begin(), &callee.as_op());
  for (const Op* op : ops) {
    std::vector<Datum> given = defaults_of(*op);
    if (put_rest(*op, given, 0, arguments.items()) && all_pass(*op, given)) return call(*op, given);
  }
  throw NoValue();
}

const SymCall& SymEvaluator::make_call(const Op& op, Arguments arguments) {
  if (case_.reads_elements()) throw Unmodelled("a meaning calls an op within `tabulate`");
  if (is_speculating_ && !op.is(Trait::Converts)) throw NoValue();
  if (std::ranges::count(expanding_, &op) != 0)
    throw Unmodelled(fmt::format("the body of `{}` leads back to it", op.short_name()));
  SymCall& made = case_.add_call(op, arguments);
  std::vector<Datum> converted = made.arguments;
  for (std::size_t i = 0; i < converted.size(); ++i) {
    const SchemaType& type = op.parameters[i].type;
    const std::optional<Scalar> scalar = case_.scalar_of(converted[i]);
    if (!scalar || !scalar->is(Scalar::Kind::Int)) continue;
    if (type.base == SchemaType::Base::Float)
      converted[i] = calculate(dsl::Builtin::Multiply, converted[i], Datum::real(1));
    if (type.list) converted[i] = case_.integers(TermList(type.fixed_length, scalar->term));
  }

  struct Expansion {
    std::vector<const Op*>& ops;
    ~Expansion() { ops.pop_back(); }
  } const expansion{expanding_};
  expanding_.push_back(&op);
  const Datum meant = meaning_of(op, converted);
  const auto own = [&](const Datum& result) {
    const auto* tensor = as<SymTensor>(result);
    if (tensor == nullptr) return result;
    const auto at = [this, tensor](std::span<const Term> index) {
      return as<Scalar>(element_at(*tensor, case_.integers(index)))->term;
    };
    return case_.box(SymTensor{tensor->shape, tensor->dtype, at, &made, tensor});
  };
  made.result = map_leaves({&meant, 1}, case_.workspace().arena(), own).front();
  return made;
}

const SymCall& SymEvaluator::matched_call(const Op& op, Arguments arguments) {
  is_matching_ = true;
  const SymCall& made = make_call(op, arguments);
  const Datum& result = made.result;
  is_matching_ = false;
  const ProofBounds& bounds = case_.context().bounds;
  if (op.returns_list() && result.items().size() > bounds.max_pieces) throw Vacuous();
  for_each_leaf({&result, 1}, [&](const Datum& leaf) {
    const auto* tensor = as<SymTensor>(leaf);
    if (tensor != nullptr && tensor->shape.size() > bounds.max_rank) throw Vacuous();
  });
  return made;
}

Datum SymEvaluator::meaning_of(const Op& op, std::span<Datum> arguments) {
  if (&op == &fake_op()) {
    return case_.box(unknown_tensor(case_.integers_of(arguments[0]),
                                    case_.term_of(arguments[1], Scalar::Kind::DType)));
  }
  const Meanings::Bodies bodies = meanings_.of(op);
  const bool is_pointwise =
      op.is(Trait::Pointwise) && !op.is_any(Trait::Random, Trait::Mutating) && !op.returns_many();
  // A composite body may round in another way than PyTorch's kernel.
  const bool is_rough = bodies.source == Meanings::Source::Composite && !case_.context().over_reals;
  if (!bodies.definitions.empty() && !(is_rough && is_pointwise))
    return run_bodies(bodies, arguments);
  if (is_pointwise) return pointwise(op, arguments);
  if (const Op* view = viewing_twin(op)) return call(*view, arguments);
  if (const Op* functional = functional_twin(op)) return in_place(*functional, arguments);
  throw Unmodelled(fmt::format("`{}` has no meaning", op.short_name()));
}

Datum SymEvaluator::run_bodies(const Meanings::Bodies& bodies, Arguments arguments) {
  const bool was_strict = is_strict_;
  for (const dsl::Definition* definition : bodies.definitions) {
    if (bodies.source != Meanings::Source::Shipped) {
      case_.context().axioms.insert(
          fmt::format("that the body of `{}` says all that it does", definition->op->short_name()));
    }
    const std::span<Datum> slots =
        case_.workspace().arena().allocate<Datum>(definition->slot_count);
    std::ranges::copy(arguments, slots.begin());
    // Where a body has no value, the next has its turn.
    const bool is_last = definition == bodies.definitions.back();
    is_strict_ = was_strict || !is_last;
    try {
      const Datum result = evaluate(definition->body, slots);
      is_strict_ = was_strict;
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        const auto* pending = as<Pending>(arguments[i]);
        if (pending != nullptr && !pending->chosen.is_bound() && reads_slot(definition->body, i))
          case_.forced(arguments[i]);
      }
      return result;
    } catch (const NoValue&) {
      is_strict_ = was_strict;
    }
  }
  throw NoValue();
}

/// Who else sees the write is the gate's affair.
Datum SymEvaluator::in_place(const Op& functional, Arguments arguments) {
  const auto* source = as<SymTensor>(call(functional, arguments));
  const auto* target = as<SymTensor>(case_.forced(arguments[0]));
  if (target == nullptr || source == nullptr) throw NoValue();
  require(equal(case_.integers(target->shape), case_.integers(source->shape)));
  // PyTorch casts the result only within its category.
  for (const Category least : {Category::Integer, Category::Floating, Category::Complex})
    require(~reaches(source->dtype, least) | reaches(target->dtype, least));
  return case_.box(
      SymTensor{target->shape, target->dtype, [this, target, source](std::span<const Term> index) {
                  return Elements(case_, target->dtype)
                      .convert(*as<Scalar>(element_at(*source, case_.integers(index))));
                }});
}

/// Some function of the operands' elements, whose dtype is some function of theirs.
Datum SymEvaluator::pointwise(const Op& op, Arguments arguments) {
  case_.context().axioms.emplace("that pointwise ops treat each element alike");
  const Arguments given = case_.forced(case_.workspace().list(arguments)).items();
  std::vector<Datum> tensors;
  TermNode dtype{Kind::DType, Sort::Int, 0, op.name()};
  for (const Datum& argument : given) {
    const std::optional<Scalar> scalar = case_.scalar_of(argument);
    if (const auto* tensor = as<SymTensor>(argument)) {
      tensors.push_back(argument);
      dtype.operands.push_back(tensor->dtype);
      dtype.name += " tensor";
    } else if (scalar && scalar->is(Scalar::Kind::Float)) {
      dtype.name += " float";
    } else if (scalar) {
      dtype.operands.push_back(scalar->term);
      dtype.name += fmt::format(" {}", static_cast<int>(scalar->kind));
    } else if (argument.is_list() || is_anything(argument)) {
      throw Unmodelled(fmt::format("`{}` has no meaning", op.short_name()));
    } else {
      dtype.name += " " + to_string(argument);
    }
  }
  if (tensors.empty()) throw NoValue();
  // A tensor without dimensions gives way in a promotion.
  for (std::size_t i = 0; tensors.size() > 1 && i < tensors.size(); ++i)
    dtype.name += as<SymTensor>(tensors[i])->shape.empty() ? "0" : "n";
  const Datum list = case_.workspace().list(tensors);
  const Arguments wide = call(builtin_op("aten.broadcast_tensors.default"), {&list, 1}).items();

  const Term result = terms_.intern(std::move(dtype));
  return case_.box(SymTensor{
      as<SymTensor>(wide[0])->shape, result, [=, this, &op](std::span<const Term> index) {
        const Datum place = case_.integers(index);
        const Datum* next = wide.data();
        const Datum operands =
            Datum::list(map_leaves(given, case_.workspace().arena(), [&](const Datum& leaf) {
              return as<SymTensor>(leaf) != nullptr ? element_at(*as<SymTensor>(*next++), place)
                                                    : leaf;
            }));
        return as<Scalar>(opaque(op.name(), result, operands))->term;
      }});
}

}  // namespace reknit::engine::prove
