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

}  // namespace reknit::dsl
