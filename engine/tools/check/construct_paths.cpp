// The part of the construction for what a pattern leaves open: calls of any op, chains, and the
// patterns that its guards ask for with `matches`.

#include "engine/tools/check/construction.h"

namespace reknit::engine::check {
namespace {

/// The call with this op; it has no form if the op cannot take its arguments.
dsl::CallOf with_op(dsl::CallOf call, const Op& op) {
  dsl::Form form{.op = &op, .arguments = call.leading};
  if (form.arguments.size() > op.parameters.size()) return call;
  for (const Parameter& parameter : std::span(op.parameters).subspan(form.arguments.size())) {
    if (!call.open_ended && !parameter.default_value) return call;
    form.arguments.push_back(
        call.open_ended ? dsl::Term() : dsl::Term::of(parameter.default_value.value_or(Datum())));
  }
  call.forms.push_back(std::move(form));
  return call;
}

}  // namespace

bool Construction::realize_any(const dsl::CallOf& call, const Choices::Subject& subject,
                               const Type* wish) {
  const Datum bound = known(call.op);
  const std::size_t count = pool_.ops.size();
  const dsl::CallOf chosen =
      with_op(call, bound.is_bound() ? bound.as_op() : *pool_.ops[choices_.pick(count, count)]);
  return !chosen.is_of_any_op() && realize(chosen, subject, wish);
}

bool Construction::realize(const dsl::ChainOf& chain, const Purpose& purpose) {
  constexpr std::size_t kLongest = 3;
  const std::size_t length = choices_.pick(kLongest + 1, kLongest);
  Datum end = make(chain.inner, length == 0 ? purpose : Purpose{.type = purpose.type});
  const std::vector<const Op*>& ops = chain.ops.empty() ? pool_.ops : chain.ops;
  Items path;
  while (end.is_tensor() && path.size() < length) {
    const Choices::Subject subject{&chain, 1 + path.size()};
    const Choices::Topic topic(choices_, subject);
    const dsl::CallOf link =
        with_op({.result = chain.result, .leading = {dsl::Term::of(end)}, .open_ended = true},
                *ops[choices_.pick(ops.size(), ops.size())]);
    if (link.is_of_any_op() || !realize(link, subject, nullptr)) return false;
    end = std::exchange(slots_[chain.result], Datum::unbound());
    if (end.is_tensor()) path.push_back(Datum::of(graph_.producer(end.id())));
  }
  bind(chain.path, list_of(path));
  slots_[chain.result] = end;
  return end.is_tensor();
}

/// Builds the pattern of a `matches`, and gives its subject.
Datum Construction::grant(const Wish& wish, const Purpose& purpose) {
  const dsl::Probe& probe = *wish.matches.probe;
  const std::span<const dsl::Expr> parameters = wish.matches.operands;
  std::fill(slots_.begin() + probe.subject, slots_.begin() + probe.end, Datum::unbound());
  for (dsl::Slot i = 1; i < parameters.size(); ++i) {
    const bool is_name = parameters[i].kind == dsl::Expr::Kind::Read;
    slots_[probe.subject + i] = is_name ? slots_[parameters[i].slot] : parameters[i].constant;
    if (slots_[probe.subject + i] == offered_) offered_ = Datum::unbound();
  }
  if (!enact(probe.pattern, probe.subject, purpose)) return Datum::unbound();
  for (dsl::Slot i = 1; i < parameters.size(); ++i) {
    if (parameters[i].kind == dsl::Expr::Kind::Read)
      bind(dsl::Term::of(parameters[i].slot), slots_[probe.subject + i]);
  }
  return slots_[probe.subject];
}

/// A guard may want a pattern to fit or not to, so both are tried.
Datum Construction::grant_wish_for(dsl::Slot slot, const Purpose& purpose) {
  for (const Wish& wish : pool_.wishes) {
    if (wish.is_of_users || wish.about != slot) continue;
    const Choices::Topic topic(choices_, Choices::Subject{&wish});
    if (choices_.pick(2) == 0) return grant(wish, purpose);
  }
  return Datum::unbound();
}

void Construction::add_wished_users() {
  for (const Wish& wish : pool_.wishes) {
    if (!wish.is_of_users || !slots_[wish.about].is_tensor()) continue;
    const Choices::Topic topic(choices_, Choices::Subject{&wish});
    offered_ = slots_[wish.about];
    if (choices_.pick(2) == 0) grant(wish, {});
    offered_ = Datum::unbound();
  }
}

}  // namespace reknit::engine::check
