#include <algorithm>

#include "dsl/sema/expression.h"
#include "dsl/sema/rule.h"
#include "engine/ops/binding.h"

namespace reknit::dsl {
namespace {

bool reads(const Expr& expr, Slot slot) {
  return expr.kind == Expr::Kind::Read && expr.slot == slot;
}

bool is_absent(const Expr& bound) {
  return bound.kind == Expr::Kind::Constant && bound.constant.is_none();
}

/// Whether `expr` is `[*a, ..., *b]`.
bool has_open_ends(const Expr& expr) {
  return expr.kind == Expr::Kind::List && expr.operands.size() >= 2 &&
         expr.operands.front().kind == Expr::Kind::Splat &&
         expr.operands.back().kind == Expr::Kind::Splat;
}

const Expr& head_of(const Expr& list) { return list.operands.front().operands[0]; }
const Expr& tail_of(const Expr& list) { return list.operands.back().operands[0]; }

Expr middle_of(const Expr& list) {
  Expr middle = make_expr(Expr::Kind::List, list.place);
  middle.operands.assign(list.operands.begin() + 1, list.operands.end() - 1);
  return middle;
}

/// Whether `expr` is `[*whole[:i], ..., *whole[j:]]`.
bool keeps_slices_of(const Expr& expr, Slot whole) {
  const auto is_end = [&](const Expr& slice, std::size_t open_bound) {
    return slice.kind == Expr::Kind::Apply && slice.builtin == Builtin::Slice &&
           reads(slice.operands[0], whole) && is_absent(slice.operands[open_bound]) &&
           is_absent(slice.operands[3]);
  };
  return has_open_ends(expr) && is_end(head_of(expr), 1) && is_end(tail_of(expr), 2);
}

/// Whether `expr` begins and ends with the names that the pattern gives to the ends of `whole`.
bool keeps_gaps_of(const Expr& expr, Slot whole, const Pattern& pattern) {
  const auto names = [](const Segment& segment, const Expr& end) {
    return segment.kind == Segment::Kind::Gap && segment.term.is_variable() &&
           reads(end, segment.term.slot);
  };
  return has_open_ends(expr) && std::ranges::any_of(pattern.structure, [&](const Constraint& c) {
           const auto* list = c.as<ListOf>();
           return list != nullptr && list->list == whole && list->segments.size() >= 2 &&
                  names(list->segments.front(), head_of(expr)) &&
                  names(list->segments.back(), tail_of(expr));
         });
}

bool repeats(const Term& matched, const Expr& written) {
  if (matched.is_variable()) return reads(written, matched.slot);
  return matched.kind == Term::Kind::Constant && written.kind == Expr::Kind::Constant &&
         written.constant == matched.constant;
}

/// Whether `call` is the host's op with the host's arguments, the one at `list_position` aside.
bool rebuilds(const Expr& call, const Overload& overload, const Form& host,
              std::size_t list_position) {
  if (overload.op != host.op || !host.arguments[list_position].is_variable()) return false;
  for (std::size_t i = 0; i < host.arguments.size(); ++i) {
    if (i == list_position) continue;
    const int source = overload.sources[i];
    const Expr omitted{.constant = host.op->parameters[i].default_value.value_or(engine::Datum())};
    const bool given = source != engine::Placement::kOmitted;
    if (!repeats(host.arguments[i],
                 given ? call.operands[static_cast<std::size_t>(source)] : omitted))
      return false;
  }
  return true;
}

std::optional<Splice> splice_of(const Rule& rule, const CallOf& host, const Scope& scope) {
  const Expr& last = rule.rewrite.operands.back();
  const Expr& targets = last.operands[0];
  const Expr& call = last.operands[1];
  const Overload& overload = call.overloads.front();
  const bool joins = overload.op->is(engine::Trait::Join);
  const bool cuts = overload.op->is(engine::Trait::Splits) && overload.op->parameters[1].type.list;
  if (!joins && !cuts) return std::nullopt;

  const std::size_t position = joins ? 0 : 1;
  const auto form = std::ranges::find_if(
      host.forms, [&](const Form& f) { return rebuilds(call, overload, f, position); });
  // Another form that binds the same names, such as `stack` beside `cat`, is not what is rebuilt.
  const bool one_kind = std::ranges::all_of(host.forms, [&](const Form& f) {
    return joins ? f.op == overload.op : f.op->is(engine::Trait::Splits);
  });
  if (form == host.forms.end() || !one_kind) return std::nullopt;

  const auto operand = static_cast<std::size_t>(overload.sources[position]);
  const Expr& items = call.operands[operand];
  const Slot list = form->arguments[position].slot;
  if (!keeps_slices_of(items, list) && !keeps_gaps_of(items, list, rule.pattern))
    return std::nullopt;
  if (joins ? !reads(targets, host.result) : !keeps_slices_of(targets, host.result))
    return std::nullopt;

  Splice splice{.host = host.result, .list = list, .stretch = rule.rewrite, .finish = last};
  Expr& stretch = splice.stretch.operands.back();
  stretch =
      make_expr(Expr::Kind::List, last.place, head_of(items), tail_of(items), middle_of(items));
  splice.items = scope.temporary();
  splice.finish.operands[1].operands[operand] = make_read(splice.items, items.place);
  splice.targets = scope.temporary();
  if (!joins) {
    const std::vector<Expr>& ends = {head_of(targets), tail_of(targets), middle_of(targets)};
    stretch.operands.insert(stretch.operands.end(), ends.begin(), ends.end());
    splice.finish.operands[0] = make_read(splice.targets, targets.place);
  }
  return splice;
}

}  // namespace

std::optional<Splice> find_splice(const Rule& rule, const Scope& scope) {
  const std::vector<Expr>& steps = rule.rewrite.operands;
  const auto binds = [](const Expr& step) { return step.kind == Expr::Kind::Bind; };
  if (steps.empty() || !std::all_of(steps.begin(), steps.end() - 1, binds)) return std::nullopt;
  const Expr& last = steps.back();
  if (last.kind != Expr::Kind::Replace || last.operands[1].kind != Expr::Kind::Call)
    return std::nullopt;
  for (const Constraint& constraint : rule.pattern.structure) {
    const auto* host = constraint.as<CallOf>();
    if (host == nullptr || host->is_of_any_op()) continue;
    if (std::optional<Splice> splice = splice_of(rule, *host, scope)) return splice;
  }
  return std::nullopt;
}

}  // namespace reknit::dsl
