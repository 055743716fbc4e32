#include "engine/tools/check/construction.h"

#include <algorithm>

#include "engine/ops/binding.h"
#include "engine/ops/infer/doubts.h"
#include "engine/ops/infer/inference.h"
#include "engine/tools/check/complex.h"
#include "engine/tools/check/guards.h"

namespace reknit::engine::check {
namespace {

constexpr dsl::Slot kNoSlot = -1;

/// The slot whose value a constraint describes.
dsl::Slot subject_of(const dsl::Constraint& constraint) {
  if (const auto* list = constraint.as<dsl::ListOf>()) return list->list;
  if (const auto* computed = constraint.as<dsl::ValueOf>()) return computed->slot;
  return dsl::described_by(constraint).value_or(kNoSlot);
}

bool takes_tensors(const Parameter& parameter) {
  return parameter.type.base == SchemaType::Base::Tensor;
}

bool is_other_spelling(const dsl::Form& form) {
  return form.commuted || form.op->is(Trait::ViewCopy);
}

bool is_small(const Type* type) {
  constexpr std::int64_t kMostElements = 1 << 18;
  return !type->is_tensor() || (type->is_static() && type->numel().value() <= kMostElements);
}

}  // namespace

Construction::Construction(const Definitions& definitions, const dsl::Rule& rule,
                           const ValuePool& pool, Program& program, Choices& choices)
    : definitions_(definitions),
      rule_(rule),
      pool_(pool),
      program_(program),
      graph_(program.graph),
      choices_(choices),
      generator_(program, choices, pool),
      stager_(program, definitions),
      interpreter_(program, stager_, workspace_),
      slots_(rule.variables.size(), Datum::unbound()),
      previous_(slots_) {
  workspace_.reset(0);
}

bool Construction::build(dsl::Slot anchor) {
  if (!enact(rule_.pattern, anchor, {})) return false;
  add_wished_users();
  finish();
  return true;
}

/// Names and tags the values.
void Construction::finish() {
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    const std::string& name = rule_.variables[slot].name;
    if (slots_[slot].is_value() && !name.empty()) graph_.set_name(slots_[slot].id(), name);
  }
  const Choices::Topic topic(choices_, Choices::Subject{&pool_.tags});
  for (const NodeId node : graph_.nodes(Graph::kMain)) {
    for (const Datum& result : graph_.results(node)) {
      for (const std::string_view key : pool_.tags) {
        if (choices_.pick(2) == 1) continue;
        Items tags = pool_.strings;
        tags.insert(tags.begin(), {Datum::boolean(true), generator_.number()});
        program_.tags[result.id()][std::string(key)] = choices_.among(tags);
      }
    }
  }
  choose_outputs();
}

/// Makes outputs of the values that nothing reads. Since some guards want a result to be unused, or
/// to have several users, a few graphs leave some of those out, and a few add others.
void Construction::choose_outputs() {
  enum Oddity : std::uint8_t { None, Fewer, More };
  const Choices::Topic topic(choices_, Choices::Subject{&rule_});
  const std::size_t oddity = choices_.pick(3, 1);
  graph_.set_outputs(Graph::kMain, {});
  Items outputs;
  for (const NodeId node : graph_.nodes(Graph::kMain)) {
    for (const Datum& result : graph_.is_call(node) ? graph_.results(node) : Arguments()) {
      const Choices::Topic own_topic(choices_, Choices::Subject{&rule_}, 1 + result.id().index());
      const bool used = graph_.is_used(result.id());
      const bool may_differ =
          used ? oddity == More : oddity == Fewer && graph_.results(node).size() > 1;
      if (used == (may_differ && choices_.pick(2) == 0)) outputs.push_back(result);
    }
  }
  graph_.set_outputs(Graph::kMain, outputs);
  program_.signature.outputs.resize(outputs.size());
}

/// Realizes all of a pattern. Its guards are left to the matcher.
bool Construction::enact(const dsl::Pattern& pattern, dsl::Slot subject, const Purpose& purpose) {
  const std::size_t first = pending_.size();
  for (const dsl::Constraint& constraint : pattern.structure) pending_.push_back(&constraint);
  bool valid = make(subject, purpose).is_bound();
  for (std::size_t i = first; valid && i < pending_.size(); ++i) {
    const dsl::Constraint* constraint = std::exchange(pending_[i], nullptr);
    valid = constraint == nullptr || realize(*constraint, kNoSlot, {});
  }
  pending_.resize(first);
  if (!valid || &pattern == &rule_.pattern) return valid;
  // A named pattern may compute its parameters.
  return std::ranges::all_of(pattern.conditions, [&](const dsl::Constraint& condition) {
    return realize(condition, kNoSlot, {});
  });
}

Datum Construction::known(const dsl::Term& term) const { return term.value_in(slots_); }

void Construction::bind(const dsl::Term& term, const Datum& datum) {
  if (term.is_variable() && !slots_[term.slot].is_bound()) slots_[term.slot] = datum;
}

/// Whether the pattern says nothing of it.
bool Construction::is_open(const dsl::Term& term) {
  return !known(term).is_bound() && (!term.is_variable() || definition_of(term.slot) == nullptr);
}

/// The pending constraint that best gives `slot` its value.
const dsl::Constraint** Construction::definition_of(dsl::Slot slot) {
  const auto is_made_by_call = [&](dsl::Slot list) {
    return slots_[list].is_bound() || std::ranges::any_of(pending_, [&](const auto* other) {
             return other != nullptr && subject_of(*other) == list &&
                    !other->template as<dsl::ListOf>();
           });
  };
  const dsl::Constraint** second_best = nullptr;
  for (const dsl::Constraint*& constraint : pending_) {
    if (constraint == nullptr) continue;
    const auto* list = constraint->as<dsl::ListOf>();
    const auto* computed = constraint->as<dsl::ValueOf>();
    bool gives = subject_of(*constraint) == slot;
    if (gives && list == nullptr && computed == nullptr) return &constraint;
    if (computed != nullptr && computed->value.kind == dsl::Expr::Kind::Read) {
      gives |= computed->value.slot == slot;
    } else if (list != nullptr && !gives) {
      const auto names_it = [&](const dsl::Segment& s) { return s.term.names(slot); };
      gives = std::ranges::any_of(list->segments, names_it) && is_made_by_call(list->list);
    }
    if (gives) second_best = &constraint;
  }
  return second_best;
}

Datum Construction::make(const dsl::Term& term, const Purpose& purpose) {
  if (term.is_variable()) return make(term.slot, purpose);
  return term.kind == dsl::Term::Kind::Constant ? term.constant : invent(purpose);
}

Datum Construction::make(dsl::Slot slot, const Purpose& purpose) {
  while (!slots_[slot].is_bound()) {
    const dsl::Constraint** definition = definition_of(slot);
    if (definition == nullptr) {
      const Datum granted = grant_wish_for(slot, purpose);
      return slots_[slot] = granted.is_bound() ? granted : invent(purpose);
    }
    if (!realize(*std::exchange(*definition, nullptr), slot, purpose)) return Datum::unbound();
  }
  return slots_[slot];
}

Datum Construction::invent(const Purpose& purpose) {
  if (purpose.site == nullptr) return generator_.input(purpose.type);
  const Parameter& parameter = purpose.site->op.parameters[purpose.position];
  if (!takes_tensors(parameter)) return generator_.setting(*purpose.site, purpose.position);
  if (!parameter.type.list || purpose.is_item) {
    if (offered_.is_bound()) return std::exchange(offered_, Datum::unbound());
    return generator_.operand(*purpose.site, purpose.position, purpose.type);
  }
  const dsl::Segment anything{.kind = dsl::Segment::Kind::Gap};
  return tensor_list({&anything, 1}, purpose);
}

/// A named pattern is copied to each of its uses. Going by its text instead keeps what was chosen
/// for it when a variation reaches it through another alternative.
Choices::Subject Construction::identify(const dsl::Constraint& constraint) {
  const char* text = constraint.place.text().data();
  std::size_t copies = 0;
  for (const dsl::Constraint* other : identified_) {
    if (other == &constraint) return {text, copies};
    copies += other->place.text().data() == text ? 1 : 0;
  }
  identified_.push_back(&constraint);
  return {text, copies};
}

/// `purpose` is that of the slot `wanted`.
bool Construction::realize(const dsl::Constraint& constraint, dsl::Slot wanted,
                           const Purpose& purpose) {
  if (const auto* computed = constraint.as<dsl::ValueOf>()) {
    return realize(*computed, wanted, purpose);
  }
  const Choices::Subject subject = identify(constraint);
  const Choices::Topic topic(choices_, subject);
  if (const auto* list = constraint.as<dsl::ListOf>()) {
    return realize(*list, wanted == list->list ? purpose : Purpose());
  }
  if (const auto* call = constraint.as<dsl::CallOf>()) {
    return call->is_of_any_op() ? realize_any(*call, subject, purpose.type)
                                : realize(*call, subject, purpose.type);
  }
  if (const auto* chain = constraint.as<dsl::ChainOf>()) return realize(*chain, purpose);
  if (const auto* result = constraint.as<dsl::ResultOf>()) return realize(*result, purpose);
  const auto* choice = constraint.as<dsl::OneOf>();
  if (choice == nullptr) return true;
  const std::size_t count = choice->alternatives.size();
  return enact(choice->alternatives[choices_.pick_branch(count, count)], choice->subject, purpose);
}

bool Construction::realize(const dsl::ValueOf& computed, dsl::Slot wanted, const Purpose& purpose) {
  if (computed.value.kind == dsl::Expr::Kind::Read && wanted == computed.value.slot) {
    slots_[wanted] = make(computed.slot, purpose);
    return slots_[wanted].is_bound();
  }
  if (slots_[computed.slot].is_bound()) return true;
  const auto evaluate = [&] {
    if (looks_at_users(computed.value)) choose_outputs();
    return interpreter_.evaluate(computed.value, slots_);
  };
  Datum value = evaluate();
  // It may read what is not made yet, as `x.shape` in `view(y, x.shape)` does.
  for (const dsl::Expr* read = interpreter_.failure();
       read != nullptr && read->kind == dsl::Expr::Kind::Read; read = interpreter_.failure()) {
    const bool is_alias = read == &computed.value;
    if (definition_of(read->slot) == nullptr && (!is_alias || wanted != computed.slot)) break;
    if (!make(read->slot, is_alias ? purpose : Purpose()).is_bound()) return false;
    value = evaluate();
  }
  slots_[computed.slot] = value;
  return true;
}

bool Construction::realize(const dsl::ResultOf& result, const Purpose& purpose) {
  const Datum results = make(result.results, {.type = purpose.type});
  if (!results.is_list() || results.items().empty()) return false;
  const auto count = std::ssize(results.items());
  Datum index = known(result.index);
  if (!index.is_bound()) {
    const Datum last = result.index.is_variable() ? previous_[result.index.slot] : Datum();
    index = Datum::integer(last.is(Datum::Kind::Int)
                               ? last.as_int() + 1
                               : static_cast<std::int64_t>(choices_.pick(
                                     static_cast<std::size_t>(count), runs_entered_ > 0 ? 1 : 2)));
    bind(result.index, index);
  }
  if (!index.is(Datum::Kind::Int) || index.as_int() < -count || index.as_int() >= count)
    return false;
  bind(dsl::Term::of(result.item),
       results.items()[static_cast<std::size_t>((index.as_int() + count) % count)]);
  return true;
}

const dsl::Form* Construction::choose_form(const dsl::CallOf& call) {
  const Datum op = known(call.op);
  std::vector<const dsl::Form*> forms;
  for (const dsl::Form& form : call.forms) {
    if (!op.is_bound() || op == Datum::of(*form.op)) forms.push_back(&form);
  }
  if (forms.empty()) return nullptr;
  const auto others = std::ranges::stable_partition(
      forms, [](const dsl::Form* form) { return !is_other_spelling(*form); });
  const std::size_t common = std::max<std::size_t>(forms.size() - others.size(), 1);
  return forms[choices_.pick_branch(forms.size(), common)];
}

Datum Construction::argument(const dsl::CallOf& call, const dsl::Form& form, Site& site,
                             std::size_t position) {
  if (const Datum rest = known(call.rest); rest.is_list() && position >= call.rest_from) {
    const std::size_t at = position - call.rest_from;
    return at < rest.items().size() ? rest.items()[at] : Datum::unbound();
  }
  const dsl::Term& term = form.arguments[position];
  const Parameter& parameter = form.op->parameters[position];
  Purpose purpose{.site = &site, .position = position};
  if (takes_tensors(parameter) && !parameter.type.list && !known(term).is_bound()) {
    purpose.type = generator_.operand_type(site, position);
  }
  return make(term, purpose);
}

bool Construction::realize(const dsl::CallOf& call, const Choices::Subject& subject,
                           const Type* wish) {
  const dsl::Form* form = choose_form(call);
  if (form == nullptr) return false;
  const Op& op = *form->op;
  const std::span<Datum> arguments = workspace_.allocate(op.parameters.size());
  std::ranges::fill(arguments, Datum::unbound());
  std::vector<bool> begun(arguments.size());
  Site* site = nullptr;
  const auto demand = [&](std::size_t position) {
    if (begun[position]) return arguments[position];
    begun[position] = true;
    const Choices::Topic topic(choices_, subject, 1 + position);
    arguments[position] = argument(call, *form, *site, position);
    for_each_leaf(arguments.subspan(position, 1), [&](const Datum& leaf) {
      if (site->lead == nullptr && leaf.is_tensor()) site->lead = &leaf.type();
    });
    return arguments[position];
  };
  Site own_site{.op = op, .arguments = arguments, .demand = demand, .wish = wish};
  site = &own_site;

  // What is open has to suit the rest, so it comes last.
  enum Turn : std::uint8_t { Known, Described, Open, Setting };
  const auto turn_of = [&](std::size_t position) {
    const dsl::Term& term = form->arguments[position];
    if (!takes_tensors(op.parameters[position])) return Setting;
    if (known(term).is_bound()) return Known;
    return is_open(term) ? Open : Described;
  };
  for (const Turn turn : {Known, Described, Open, Setting}) {
    for (std::size_t position = 0; position < arguments.size(); ++position) {
      if (turn_of(position) <= turn && !demand(position).is_bound()) return false;
    }
  }
  const NodeId node = append(op, arguments);
  if (!node) return false;
  // Rules see arguments in their one spelling.
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (form->arguments[i].is_variable()) slots_[form->arguments[i].slot] = arguments[i];
  }
  bind(call.op, Datum::of(op));
  const std::size_t rest_to = std::min(form->rest_to, arguments.size());
  bind(call.rest, Datum::list(arguments.first(rest_to).subspan(std::min(call.rest_from, rest_to))));
  bind(dsl::Term::of(call.result), outcome_of(graph_, node));
  return true;
}

NodeId Construction::append(const Op& op, std::span<Datum> arguments) {
  if (!fits(op, arguments)) return {};
  normalize(op, arguments, workspace_.arena());
  // The items of a run are mostly the results of one call.
  for (const NodeId node : graph_.nodes(Graph::kMain)) {
    if (runs_entered_ == 0 || !op.returns_many()) break;
    if (&graph_.op(node) == &op && std::ranges::equal(graph_.arguments(node), arguments))
      return node;
  }
  std::vector<const Type*> types;
  if (!find_types(op, arguments, types) || !std::ranges::all_of(types, is_small)) return {};
  return graph_.append(Graph::kMain, op, arguments, types);
}

bool Construction::find_types(const Op& op, Arguments arguments, std::vector<const Type*>& types) {
  if (op.returns.empty()) return true;
  if (const Type* type = complex_result(op, arguments, program_.types)) {
    types = {type};
    return true;
  }
  if (!has_inference(op) && definitions_.defines(op)) {
    if (!stager_.infer(op, arguments, Datum::unbound(), types)) return false;
    // The evaluator lays each result out as it is recorded.
    for (const Type*& type : types) type = &as_recorded(*type, program_.types);
    return true;
  }
  if (!has_inference(op)) untyped_ = &op;
  return infer(op, arguments, program_.types, types) == Inference::Known;
}

}  // namespace reknit::engine::check
