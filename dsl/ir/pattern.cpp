#include "dsl/ir/pattern.h"

#include <algorithm>

#include <boost/container/small_vector.hpp>

namespace reknit::dsl {
namespace {

class FootprintWalker {
 public:
  void operator()(const CallOf& call) {
    binds_.push_back(call.result);
    bind(call.op);
    bind(call.rest);
    for (const Term& argument : call.leading) bind(argument);
    for (const Form& form : call.forms) {
      for (const Term& argument : form.arguments) bind(argument);
    }
  }

  void operator()(const ChainOf& chain) {
    binds_.insert(binds_.end(), {chain.result, chain.inner});
    bind(chain.path);
  }

  void operator()(const ResultOf& result) {
    binds_.insert(binds_.end(), {result.item, result.results});
    bind(result.index);
  }

  void operator()(const ListOf& list) {
    binds_.push_back(list.list);
    for (const Segment& segment : list.segments) {
      bind(segment.term);
      if (segment.kind != Segment::Kind::Run) continue;
      const Run& run = segment.run;
      for (const Term& term : run.lists) bind(term);
      bind(run.from);
      bind(run.to);
      walk(run.body);
      locals_.insert(locals_.end(), run.locals.begin(), run.locals.end());
    }
  }

  void operator()(const OneOf& choice) {
    binds_.push_back(choice.subject);
    for (const Pattern& alternative : choice.alternatives) walk(alternative);
  }

  void operator()(const ValueOf& computed) {
    binds_.push_back(computed.slot);
    read(computed.value);
  }

  void operator()(const Guard& guard) { read(guard.condition); }

  void operator()(const Expr& expr) { read(expr); }

  Footprint finish() && {
    sort_unique(locals_);
    sort_unique(binds_);
    sort_unique(reads_);
    Footprint footprint;
    footprint.binds.reserve(binds_.size());
    std::ranges::set_difference(binds_, locals_, std::back_inserter(footprint.binds));
    std::ranges::copy_if(reads_, std::back_inserter(footprint.needs), [&](Slot slot) {
      return !std::ranges::binary_search(locals_, slot) &&
             !std::ranges::binary_search(binds_, slot);
    });
    return footprint;
  }

 private:
  using Slots = boost::container::small_vector<Slot, 64>;

  static void sort_unique(Slots& slots) {
    std::ranges::sort(slots);
    slots.erase(std::ranges::unique(slots).begin(), slots.end());
  }

  void bind(const Term& term) {
    if (term.is_variable()) binds_.push_back(term.slot);
  }

  void walk(const Pattern& pattern) {
    for (const Constraint& constraint : pattern.structure) std::visit(*this, constraint.what);
    for (const Constraint& constraint : pattern.conditions) std::visit(*this, constraint.what);
  }

  void read(const Expr& expr) {
    using enum Expr::Kind;
    if (expr.kind == Read) reads_.push_back(expr.slot);
    if (expr.kind == Bind || expr.kind == Comprehension) locals_.push_back(expr.slot);
    for (const Expr& operand : expr.operands) read(operand);
  }

  Slots binds_;
  Slots reads_;
  Slots locals_;
};

}  // namespace

Footprint footprint(const Constraint& constraint) {
  FootprintWalker walker;
  std::visit(walker, constraint.what);
  return std::move(walker).finish();
}

Footprint footprint(const Expr& expr) {
  FootprintWalker walker;
  walker(expr);
  return std::move(walker).finish();
}

std::optional<Slot> produced_by(const Constraint& constraint) {
  if (const auto* call = constraint.as<CallOf>()) return call->result;
  if (const auto* chain = constraint.as<ChainOf>()) return chain->result;
  if (const auto* result = constraint.as<ResultOf>()) return result->item;
  return std::nullopt;
}

std::optional<Slot> described_by(const Constraint& constraint) {
  const auto* choice = constraint.as<OneOf>();
  return choice != nullptr ? choice->subject : produced_by(constraint);
}

bool is_produced(const Pattern& pattern, Slot slot) {
  return std::ranges::any_of(pattern.structure,
                             [&](const Constraint& each) { return produced_by(each) == slot; });
}

Slot described_as(const Pattern& pattern, Slot slot) {
  const auto is_described = [&](Slot which) {
    return std::ranges::any_of(pattern.structure,
                               [&](const Constraint& each) { return described_by(each) == which; });
  };
  if (is_described(slot)) return slot;
  for (const Constraint& constraint : pattern.structure) {
    const auto* name = constraint.as<ValueOf>();
    if (name != nullptr && name->value.kind == Expr::Kind::Read && name->value.slot == slot &&
        is_described(name->slot))
      return name->slot;
  }
  return slot;
}

std::optional<std::vector<const engine::Op*>> producer_ops(const Pattern& pattern, Slot slot) {
  slot = described_as(pattern, slot);
  for (const Constraint& constraint : pattern.structure) {
    std::vector<const engine::Op*> ops;
    if (const auto* call = constraint.as<CallOf>(); call != nullptr && call->result == slot) {
      if (call->is_of_any_op()) return std::nullopt;
      for (const Form& form : call->forms) ops.push_back(form.op);
    } else if (const auto* result = constraint.as<ResultOf>();
               result != nullptr && result->item == slot) {
      return result->results == slot ? std::nullopt : producer_ops(pattern, result->results);
    } else if (const auto* choice = constraint.as<OneOf>();
               choice != nullptr && choice->subject == slot) {
      for (const Pattern& alternative : choice->alternatives) {
        const auto some = producer_ops(alternative, slot);
        if (!some) return std::nullopt;
        ops.insert(ops.end(), some->begin(), some->end());
      }
    } else {
      continue;
    }
    std::ranges::sort(ops, {}, &engine::Op::id);
    ops.erase(std::ranges::unique(ops).begin(), ops.end());
    return ops;
  }
  return std::nullopt;
}

bool has_open_calls(const Pattern& pattern) {
  bool found = false;
  for_each_constraint(pattern, [&](const Constraint& constraint) {
    const auto* call = constraint.as<CallOf>();
    found |= call != nullptr ? call->is_of_any_op() : constraint.as<ChainOf>() != nullptr;
  });
  return found;
}

}  // namespace reknit::dsl
