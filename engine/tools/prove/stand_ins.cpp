// The part of the walk that puts contracts in the place of named patterns.

#include <algorithm>

#include "engine/tools/prove/walk.h"

namespace reknit::engine::prove {

const StandIns::StandIn* StandIns::of(const dsl::OneOf& choice) {
  const auto [entry, is_new] = by_use_.try_emplace(&choice);
  std::optional<StandIn>& stand_in = entry->second;
  if (!is_new || choice.named == nullptr || !dsl::has_contract(*choice.named))
    return stand_in ? &*stand_in : nullptr;
  if (std::ranges::count(patterns_, choice.named) == 0) patterns_.push_back(choice.named);

  const dsl::Contract& contract = contracts_.emplace_back(*choice.named);
  std::map<dsl::Slot, dsl::Slot> slots{{contract.subject(), choice.subject}};
  for (dsl::Slot i = 0; i < choice.arguments.size(); ++i) slots[i] = choice.arguments[i];
  stand_in = StandIn{contract.meaning(), {}};
  const auto rename = [&](dsl::Slot& slot) {
    const auto [known, is_own] = slots.try_emplace(slot, static_cast<dsl::Slot>(slot_count_));
    if (is_own) stand_in->own_slots.push_back(static_cast<dsl::Slot>(slot_count_++));
    slot = known->second;
  };
  for (dsl::Constraint& constraint : stand_in->calls) {
    auto& call = std::get<dsl::CallOf>(constraint.what);
    rename(call.result);
    for (dsl::Form& form : call.forms) {
      for (dsl::Term& argument : form.arguments) {
        if (argument.is_variable()) rename(argument.slot);
      }
    }
  }
  return &*stand_in;
}

const dsl::Footprint& StandIns::footprint_of(const dsl::Constraint& constraint) {
  const auto [entry, is_new] = footprints_.try_emplace(&constraint);
  if (is_new) entry->second = dsl::footprint(constraint);
  return entry->second;
}

Datum Walk::fulfil(const dsl::Contract& contract, dsl::Slot slot) {
  const auto gives_it = [&](const dsl::Constraint& each) {
    return each.as<dsl::CallOf>()->result == slot;
  };
  const auto constraint = std::ranges::find_if(contract.meaning(), gives_it);
  if (constraint == contract.meaning().end()) {
    if (!slots_[slot].is_bound()) throw Unmodelled("an alternative leaves a parameter unbound");
    return case_.forced(slots_[slot]);
  }
  const dsl::Form& form = constraint->as<dsl::CallOf>()->forms.front();
  std::vector<Datum> arguments;
  arguments.reserve(form.arguments.size());
  for (const dsl::Term& term : form.arguments) {
    if (term.kind == dsl::Term::Kind::Constant) {
      arguments.push_back(term.constant);
      continue;
    }
    arguments.push_back(term.is_variable()
                            ? fulfil(contract, term.slot)
                            : case_.integers(as<SymTensor>(slots_[contract.subject()])->shape));
    inventor_.require_resolved(*form.op, arguments);
  }
  return evaluator_.call(*form.op, arguments);
}

}  // namespace reknit::engine::prove
