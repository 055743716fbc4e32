#include "engine/tools/prove/walk.h"

#include <algorithm>

#include "engine/ops/op_table.h"

namespace reknit::engine::prove {
namespace {

/// Whether it only says which ops give a value, as `(mm | addmm)(...)` does.
bool is_any_call(const dsl::Constraint& constraint) {
  if (const auto* choice = constraint.as<dsl::OneOf>()) {
    return std::ranges::all_of(choice->alternatives, [](const dsl::Pattern& each) {
      return each.conditions.empty() && each.structure.size() == 1 &&
             is_any_call(each.structure.front());
    });
  }
  return constraint.as<dsl::CallOf>() != nullptr && dsl::footprint(constraint).binds.size() == 1;
}

/// Whether the pattern sees nothing of such a call but its first operand.
bool hides_settings(const dsl::CallOf& call, const dsl::Form& form) {
  const auto is_open = [](const dsl::Term& term) { return term.kind == dsl::Term::Kind::Any; };
  return is_open(call.op) && is_open(call.rest) && !form.commuted &&
         std::ranges::all_of(std::span(form.arguments).subspan(1), is_open);
}

/// Whether the call means another of the pattern's forms, whose cases then cover this one. So most
/// of `reshapes(x, ...)` comes to `reshape`.
bool is_covered(const dsl::CallOf& call, const dsl::Form& form, const Datum& operand,
                const Datum& result) {
  const auto* tensor = as<SymTensor>(result);
  if (tensor == nullptr || !hides_settings(call, form)) return false;
  for (const SymTensor* inner = tensor->defined_as; inner != nullptr; inner = inner->defined_as) {
    const auto is_it = [&](const dsl::Form& other) {
      return other.op == inner->call->op && hides_settings(call, other);
    };
    if (inner == as<SymTensor>(operand) || inner->call == nullptr) return false;
    if (inner->call->arguments.front() == operand && std::ranges::any_of(call.forms, is_it))
      return true;
  }
  return false;
}

}  // namespace

Walk::Walk(Case& owner, SymEvaluator& evaluator, StandIns& stand_ins)
    : case_(owner),
      evaluator_(evaluator),
      stand_ins_(stand_ins),
      inventor_(owner, evaluator),
      slots_(stand_ins.slot_count(), Datum::unbound()) {}

void Walk::match(const dsl::Pattern& pattern) {
  finish(enter(pattern));
  // What only a condition binds, and reads, has no value.
  for (const dsl::Constraint* left : conditions_) {
    if (left != nullptr && left->as<dsl::ValueOf>() != nullptr)
      throw Unmodelled("`" + std::string(left->place.text()) + "` is bound in a way of its own");
  }
}

Walk::Mark Walk::enter(const dsl::Pattern& pattern) {
  const Mark mark{structure_.size(), conditions_.size()};
  for (const dsl::Constraint& each : pattern.structure) structure_.push_back(&each);
  for (const dsl::Constraint& each : pattern.conditions) conditions_.push_back(&each);
  return mark;
}

/// Calls come first, since they tell what their lists hold and bind what is computed from.
void Walk::finish(Mark mark) {
  const auto first_that = [&](const auto& suits) {
    for (std::size_t i = mark.structure; i < structure_.size(); ++i) {
      if (structure_[i] != nullptr && suits(*structure_[i])) return realize(i, {}), true;
    }
    return false;
  };
  const auto is_built = [&](const dsl::Constraint& each) {
    const std::optional<dsl::Slot> slot = described_by(each);
    // An operand is made for its user, which tells what may be invented for it.
    const auto uses_it = [&](const dsl::Constraint* other) {
      if (other == nullptr || other == &each || described_by(*other) == slot) return false;
      const bool is_maker =
          other->as<dsl::CallOf>() != nullptr || other->as<dsl::ListOf>() != nullptr;
      return is_maker && std::ranges::count(stand_ins_.footprint_of(*other).binds, slot) != 0;
    };
    return slot && (each.as<dsl::CallOf>() != nullptr || std::ranges::none_of(structure_, uses_it));
  };
  const auto is_computable = [&](const dsl::Constraint& each) {
    return each.as<dsl::ValueOf>() != nullptr && can_evaluate(each);
  };
  do {
    check_conditions();
  } while (first_that(is_computable) || first_that(is_built) ||
           first_that([](const dsl::Constraint& /*any*/) { return true; }));
}

bool Walk::can_evaluate(const dsl::Constraint& constraint) {
  return std::ranges::all_of(stand_ins_.footprint_of(constraint).needs,
                             [&](dsl::Slot slot) { return slots_[slot].is_bound(); });
}

/// Each as soon as it can be, so that what fails it makes no further cases.
void Walk::check_conditions() {
  for (std::size_t i = 0; i < conditions_.size(); ++i) {
    const dsl::Constraint* condition = conditions_[i];
    if (condition == nullptr) continue;
    const auto* guard = condition->as<dsl::Guard>();
    const auto* computed = condition->as<dsl::ValueOf>();
    const auto* list = condition->as<dsl::ListOf>();
    if (guard != nullptr && can_evaluate(*condition)) {
      conditions_[i] = nullptr;
      evaluator_.require(evaluator_.evaluate(guard->condition, slots_));
    } else if (computed != nullptr && can_evaluate(*condition)) {
      conditions_[i] = nullptr;
      bind(computed->slot, evaluator_.evaluate(computed->value, slots_));
      i = -1;
    } else if (list != nullptr && slots_[list->list].is_bound()) {
      conditions_[i] = nullptr;
      realize(*list, {});
      i = -1;
    }
  }
}

Datum Walk::known(const dsl::Term& term) { return term.value_in(slots_); }

/// Two tensors that have to be one are only taken to have one type, which covers that.
void Walk::bind(const dsl::Term& term, const Datum& value) {
  const Datum bound = known(term);
  if (!bound.is_bound() || is_anything(bound)) {
    if (term.is_variable()) slots_[term.slot] = value;
    return;
  }
  if (bound == value) return;
  const Datum a = case_.forced(bound);
  const Datum b = case_.forced(value);
  evaluator_.require(evaluator_.equal(a, b));
  const auto* first = as<SymTensor>(a);
  const auto* second = as<SymTensor>(b);
  if (first == nullptr || second == nullptr) return;
  evaluator_.require(evaluator_.equal(case_.integers(first->shape), case_.integers(second->shape)));
  evaluator_.require(same(first->dtype, second->dtype));
}

Datum Walk::make(const dsl::Term& term, const Wish& wish, Arguments earlier) {
  if (term.is_variable()) return make(term.slot, wish, earlier);
  return term.kind == dsl::Term::Kind::Any ? inventor_.invent(wish, earlier) : term.constant;
}

Datum Walk::make(dsl::Slot slot, const Wish& wish, Arguments earlier) {
  if (!obtain(slot, wish)) slots_[slot] = inventor_.invent(wish, earlier);
  return slots_[slot];
}

/// Makes a value from what the pattern says of it, if it says anything.
bool Walk::obtain(dsl::Slot slot, const Wish& wish) {
  while (!slots_[slot].is_bound() || is_anything(slots_[slot])) {
    std::size_t best = 0;
    int most = 0;
    for (std::size_t i = 0; i < structure_.size(); ++i) {
      const int fits = structure_[i] == nullptr ? 0 : fitness(*structure_[i], slot);
      if (fits > most) std::tie(best, most) = std::pair(i, fits);
    }
    if (most == 0) break;
    realize(best, wish);
  }
  return slots_[slot].is_bound();
}

bool Walk::has_source(dsl::Slot slot) {
  return slots_[slot].is_bound() ||
         std::ranges::any_of(structure_, [&](const dsl::Constraint* each) {
           return each != nullptr && described_by(*each) == slot;
         });
}

/// How directly a constraint gives a slot its value; 0 if it does not.
int Walk::fitness(const dsl::Constraint& constraint, dsl::Slot slot) {
  if (described_by(constraint) == slot) return 4;
  if (const auto* computed = constraint.as<dsl::ValueOf>()) {
    if (computed->slot == slot) return can_evaluate(constraint) ? 3 : 0;
    // `x` as an alternative is written down as `x = subject`.
    return computed->value.kind == dsl::Expr::Kind::Read && computed->value.slot == slot ? 1 : 0;
  }
  const auto* list = constraint.as<dsl::ListOf>();
  if (list == nullptr) return 0;
  const auto holds_it = [&](const dsl::Segment& segment) { return segment.term.names(slot); };
  return list->list == slot ||
                 (std::ranges::any_of(list->segments, holds_it) && has_source(list->list))
             ? 2
             : 0;
}

void Walk::realize(std::size_t position, const Wish& wish) {
  const dsl::Constraint& constraint = *std::exchange(structure_[position], nullptr);
  // A second description of one value that names nothing only narrows, so the cases do without it.
  const std::optional<dsl::Slot> slot = described_by(constraint);
  if (slot && is_any_call(constraint) && has_source(*slot)) return;
  if (const auto* call = constraint.as<dsl::CallOf>()) realize(*call);
  if (const auto* chain = constraint.as<dsl::ChainOf>()) realize(*chain);
  if (const auto* result = constraint.as<dsl::ResultOf>()) realize(*result);
  if (const auto* list = constraint.as<dsl::ListOf>()) realize(*list, wish);
  if (const auto* choice = constraint.as<dsl::OneOf>()) realize(*choice, wish);
  if (const auto* computed = constraint.as<dsl::ValueOf>()) realize(*computed, wish);
}

const dsl::Form& Walk::choose_form(const dsl::CallOf& call) {
  if (call.is_of_any_op()) throw Unmodelled("it matches any op");
  const Datum op = known(call.op);
  std::vector<const dsl::Form*> forms;
  for (const dsl::Form& form : call.forms) {
    // A copy of a view has the view's meaning, and only the name of an op tells them apart.
    const bool is_twin =
        form.op->is(Trait::ViewCopy) && !call.op.is_variable() &&
        std::ranges::count(call.forms, viewing_twin(*form.op), &dsl::Form::op) != 0;
    if (!is_twin && (!op.is(Datum::Kind::Operator) || &op.as_op() == form.op))
      forms.push_back(&form);
  }
  return *forms[case_.choose(forms.size())];
}

Datum Walk::make_call(const Op& op, Arguments arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!may_pass(op, i, arguments[i])) throw NoValue();
  }
  return calls_.emplace_back(&evaluator_.matched_call(op, arguments))->result;
}

void Walk::realize(const dsl::CallOf& call) {
  const dsl::Form& form = choose_form(call);
  const Op& op = *form.op;
  const std::size_t rest_to = std::min(form.rest_to, op.parameters.size());
  const Datum rest = case_.forced(known(call.rest));
  if (rest.is_list() && call.rest_from + rest.items().size() != rest_to) throw NoValue();

  std::vector<Datum> arguments;
  arguments.reserve(form.arguments.size());
  for (std::size_t i = 0; i < form.arguments.size(); ++i) {
    const dsl::Term& term = form.arguments[i];
    const bool is_in_rest = rest.is_list() && i >= call.rest_from && i < rest_to;
    // What was invented for another parameter has to suit this one too.
    const bool is_shared = term.is_variable() && obtain(term.slot, {&op, i});
    const Datum argument =
        is_in_rest ? rest.items()[i - call.rest_from] : make(term, {&op, i}, arguments);
    if (is_anything(argument) && op.parameters[i].type.base < SchemaType::Base::Layout)
      throw Unmodelled("an argument comes from what proofs do not follow");
    arguments.push_back(is_shared ? case_.forced(argument) : argument);
    if (term.kind != dsl::Term::Kind::Constant && as<Pending>(arguments.back()) == nullptr)
      inventor_.require_resolved(op, arguments);
  }
  if (const std::optional<std::size_t> alpha = op.position_of("alpha"); alpha && form.commuted)
    bind(dsl::Term::of(Datum::integer(1)), arguments[*alpha]);

  const Datum result = make_call(op, arguments);
  if (is_covered(call, form, case_.forced(arguments.front()), result)) throw Vacuous();
  bind(call.op, Datum::of(op));
  if (call.rest.is_variable() && !rest.is_list()) {
    bind(call.rest,
         case_.workspace().list(std::span(arguments).first(rest_to).subspan(call.rest_from)));
  }
  bind(call.result, result);
  check_conditions();
}

/// Its path is the results of its links.
void Walk::realize(const dsl::ChainOf& chain) {
  if (chain.ops.empty()) throw Unmodelled("it matches any op");
  std::vector<const Op*> ops = chain.ops;
  std::erase_if(ops, [](const Op* op) { return op->is(Trait::ViewCopy) || op->returns_many(); });
  Datum value = case_.forced(make(chain.inner, {}));
  const std::span<Datum> links =
      case_.workspace().allocate(case_.choose(case_.context().bounds.max_pieces + 1));
  for (Datum& link : links) {
    const Op& op = *ops[case_.choose(ops.size())];
    std::vector<Datum> arguments{value};
    for (std::size_t i = 1; i < op.parameters.size(); ++i) {
      const SchemaType& type = op.parameters[i].type;
      if (type.base == SchemaType::Base::Tensor && type.list)
        throw Unmodelled("a link of a chain takes a list of tensors");
      // A link may read the one before it twice.
      const bool repeats = type.base == SchemaType::Base::Tensor && case_.choose(2) == 1;
      arguments.push_back(repeats ? value : inventor_.invent({&op, i}, arguments));
      if (as<Pending>(arguments.back()) == nullptr) inventor_.require_resolved(op, arguments);
    }
    link = value = make_call(op, arguments);
  }
  bind(chain.path, Datum::list(links));
  bind(chain.result, value);
}

void Walk::realize(const dsl::ResultOf& result) {
  if (!obtain(result.results, {})) throw Unmodelled("it picks a result of no call");
  const Datum results = slots_[result.results];
  if (!results.is_list()) throw NoValue();
  const auto count = std::ssize(results.items());
  const auto position = static_cast<std::int64_t>(case_.choose(results.items().size()));
  const Datum index = known(result.index);
  const bool is_from_end =
      index.is_bound() && !is_anything(index) &&
      !case_.branch(at_least_zero(case_.term_of(case_.forced(index), Scalar::Kind::Int)));
  bind(result.index, Datum::integer(position - (is_from_end ? count : 0)));
  bind(result.item, results.items()[static_cast<std::size_t>(position)]);
}

void Walk::realize(const dsl::OneOf& choice, const Wish& wish) {
  const Datum before = std::exchange(slots_[choice.subject], Datum::unbound());
  Mark mark{structure_.size(), conditions_.size()};
  if (const StandIns::StandIn* stand_in = stand_ins_.of(choice)) {
    slots_.resize(stand_ins_.slot_count(), Datum::unbound());
    for (const dsl::Slot slot : stand_in->own_slots) slots_[slot] = Datum::unbound();
    for (const dsl::Constraint& each : stand_in->calls) structure_.push_back(&each);
  } else {
    mark = enter(choice.alternatives[case_.choose(choice.alternatives.size())]);
  }
  make(choice.subject, wish);
  finish(mark);
  if (before.is_bound()) bind(choice.subject, before);
}

void Walk::realize(const dsl::ValueOf& computed, const Wish& wish) {
  const dsl::Expr& value = computed.value;
  if (value.kind == dsl::Expr::Kind::Read && !slots_[value.slot].is_bound())
    return bind(value.slot, make(computed.slot, wish));
  bind(computed.slot, evaluator_.evaluate(value, slots_));
}

}  // namespace reknit::engine::prove
