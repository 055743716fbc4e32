#include "engine/match/matcher.h"

#include <algorithm>

#include "engine/ops/binding.h"
#include "engine/ops/effects.h"

namespace reknit::engine {

inline void Matcher::enter(const CompiledRule& rule) {
  Registers* registers = &frames_[rule.serial() & frame_mask_];
  code_ = &rule.code();
  // An observer reads all the slots, and must not see what an earlier attempt left in a local.
  if (registers->serial != rule.serial() || observer_ != nullptr) [[unlikely]]
    registers = &load(rule);
  registers_ = registers;
  frame_ = {rule.image(), registers->values.data()};
}

[[gnu::noinline]] Matcher::Registers& Matcher::load(const CompiledRule& rule) {
  const std::uint64_t tenant = frames_[rule.serial() & frame_mask_].serial;
  if (tenant != 0 && tenant != rule.serial() && ++evictions_ > frames_.size()) {
    frames_.resize(2 * frames_.size());
    frame_mask_ = frames_.size() - 1;
  }
  Registers& registers = frames_[rule.serial() & frame_mask_];
  constexpr std::size_t kMostMismatches = 16;
  registers.serial = rule.serial();
  registers.spare_mismatches = rule.rule().shipped ? 0 : kMostMismatches;
  registers.values.resize(code_->frame.registers);
  Frame{rule.image(), registers.values.data()}.load(code_->frame);
  return registers;
}

Datum Matcher::apply(const CompiledRule& rule, const code::Test& test, const Datum& value) {
  enter(rule);
  unify(test.input, value);
  return interpreter_.run(frame_, test.routine);
}

inline bool Matcher::start_at(Datum anchor, Accept accept) {
  if (unify(code_->anchor, anchor) && run(frame_.image[code_->plan], accept)) return true;
  undo({0, 0});
  return false;
}

[[gnu::always_inline]] inline bool Matcher::start_at_node(NodeId node, Accept accept) {
  const Datum outcome = outcome_of(graph_, node);
  if (start_at(outcome, accept)) return true;
  return outcome.is_list() && code_->starts_with_choice != 0 &&
         start_at_any(outcome.items(), accept);
}

bool Matcher::match(const CompiledRule& rule, NodeId node, Accept accept) {
  begin_attempt();
  enter(rule);
  if (code_->starts_anywhere != 0) [[unlikely]]
    return start_anywhere(node, accept);
  return start_at_node(node, accept);
}

/// An empty chain matches no call, but a firing needs a place.
[[gnu::noinline]] bool Matcher::start_anywhere(NodeId node, Accept accept) {
  return graph_.is_call(node) && start_at_node(node, [&] {
           if (nodes_.empty()) nodes_.push_back(node);
           return accept();
         });
}

[[gnu::noinline]] bool Matcher::fits_probe(const Frame& frame, const code::Probe& probe,
                                           Arguments parameters) {
  const bool is_user = parameters.front().is(Datum::Kind::Node);
  if (is_user && !graph_.is_call(parameters.front().as_node())) return false;
  const Frame outer = std::exchange(frame_, frame);
  const MissObserver* const observer = std::exchange(observer_, nullptr);
  const Mark start = mark();
  const auto fits = [&](const Datum& subject) {
    return tentatively([&] {
      for (code::Register i = 0; i < parameters.size(); ++i)
        unify(probe.parameters + i, i == 0 ? subject : parameters[i]);
      return run(frame_.image[probe.steps], [] { return true; });
    });
  };
  const Datum subject =
      is_user ? outcome_of(graph_, parameters.front().as_node()) : parameters.front();
  if (const NodeId node = node_of(subject)) workspace_.reads().calls.push_back(node);
  const bool found =
      fits(subject) || (is_user && subject.is_list() && std::ranges::any_of(subject.items(), fits));
  undo({start.bindings, is_user ? start.nodes : nodes_.size()});
  frame_ = outer;
  observer_ = observer;
  return found;
}

/// Alternatives at the root may describe one of several results.
[[gnu::noinline]] bool Matcher::start_at_any(Arguments results, Accept accept) {
  return std::ranges::any_of(results,
                             [&](const Datum& result) { return start_at(result, accept); });
}

[[gnu::noinline]] NodeId Matcher::node_of_other(const Datum& datum) const {
  if (datum.is(Datum::Kind::Node)) return datum.as_node();
  if (!datum.is_list() || datum.items().empty()) return {};
  return datum.items().front().is_value() ? node_of(datum.items().front()) : NodeId();
}

[[gnu::always_inline]] inline bool Matcher::has_form(const code::Step& step, const code::Form& form,
                                                     NodeId node) {
  const auto& call = detail<code::Call>(step);
  const Op& op = graph_.op(node);
  if (!nodes_.empty()) workspace_.reads().calls.push_back(node);
  nodes_.push_back(node);
  // A lone result is what led here, unless the call was sought among users.
  const bool is_known = step.kind == code::Step::Kind::Producer &&
                        frame_[step.subject].is_value() && graph_.has_one_result(node);
  if (!is_known || call.op != code::kNoRegister) [[unlikely]] {
    if (!unify(step.subject, outcome_of(graph_, node)) || !unify(call.op, Datum::of(op)))
      return false;
  }
  const Arguments arguments = graph_.resolved_arguments(node, workspace_.arena());
  if (form.commuted != 0 && (arguments[0] == arguments[1] || !commutes(op, arguments)))
    return false;
  for (const code::Argument& wanted : frame_.image[form.arguments]) {
    if (!unify(wanted.term, arguments[wanted.position]) &&
        !is_respelled(step, wanted, node, arguments))
      return false;
  }
  return call.rest == code::kNoRegister ||
         unify(call.rest,
               Datum::list(arguments.first(std::min<std::size_t>(form.rest_to, arguments.size()))
                               .subspan(call.rest_from)));
}

/// The producer of a step's subject, if there is one, is none of the ops that the step names.
[[gnu::always_inline]] inline bool Matcher::has_other_op(Steps steps, NodeId node, Accept accept) {
  const code::Step& step = steps.front();
  if (node && frame_.image[detail<code::Call>(step).forms].front().op == code::kAnyOp) [[unlikely]]
    return call_of_any_op(steps, node, accept);
  return miss(
      [&] { return Miss{Miss::Kind::Op, step.constraint, node, 0, {}, frame_[step.subject]}; });
}

/// A step that can succeed in several ways runs the steps after it for each. What a failure leaves
/// bound is undone by whoever has another way to try.
bool Matcher::run(Steps steps, Accept accept) {
  for (; !steps.empty(); steps = steps.subspan(1)) {
    const code::Step& step = steps.front();
    using enum code::Step::Kind;
    switch (step.kind) {
      case Producer: {
        const NodeId node = node_of(frame_[step.subject]);
        const std::span<const code::Form> forms = frame_.image[detail<code::Call>(step).forms];
        const code::Form* form = node ? forms.data() : std::to_address(forms.end());
        while (form != std::to_address(forms.end()) && form->op != graph_.op(node).id) ++form;
        if (form == std::to_address(forms.end())) return has_other_op(steps, node, accept);
        if (form->is_last == 0) return call(steps, node, accept);
        if (!has_form(step, *form, node)) return false;
        break;
      }
      case User:
      case Root: return users(steps, accept);
      case Chain: return chain(steps, accept);
      case Result: return result(steps, accept);
      case Choice: return choice(steps, accept);
      case List: return list(steps, accept);
      default:
        if (!is_met(step)) return false;
    }
  }
  return accept();
}

/// For the steps that succeed in one way at most.
inline bool Matcher::is_met(const code::Step& step) {
  using enum code::Step::Kind;
  switch (step.kind) {
    case Siblings: {
      const NodeId node = node_of(frame_[step.other]);
      return node && unify(step.subject, outcome_of(graph_, node));
    }
    case Each: return each(step);
    case Alike: {
      const Datum& old_value = frame_[step.subject];
      const Datum& new_value = frame_[step.other];
      if (!old_value.is_tensor() || !new_value.is_tensor() ||
          &old_value.type() == &new_value.type() || finds_all_ ||
          interchangeable(old_value.type(), new_value.type()))
        return true;
      if (registers_->spare_mismatches == 0) return false;
      --registers_->spare_mismatches;
      return true;
    }
    default: return compute(step);
  }
}

bool Matcher::try_form(Steps steps, const code::Form& form, NodeId node, Accept accept) {
  return tentatively(
      [&] { return has_form(steps.front(), form, node) && run(steps.subspan(1), accept); });
}

bool Matcher::call(Steps steps, NodeId node, Accept accept) {
  const code::OpId op = graph_.op(node).id;
  for (const code::Form& form : frame_.image[detail<code::Call>(steps.front()).forms]) {
    if (form.op != op) continue;
    if (try_form(steps, form, node, accept)) return true;
    if (form.is_last != 0) break;
  }
  return false;
}

/// Whether a constant such as the dimension -1 is another spelling of the argument that it differs
/// from.
[[gnu::noinline]] bool Matcher::is_respelled(const code::Step& step, const code::Argument& wanted,
                                             NodeId node, Arguments arguments) {
  const Op& op = graph_.op(node);
  const std::size_t position = wanted.position;
  const Datum& expected = frame_[wanted.term];
  if (wanted.has_spellings != 0 && fits(op.parameters[position].type, expected)) {
    const std::span<Datum> spelled = workspace_.arena().copy(arguments);
    spelled[position] = expected;
    resolve(op, spelled, workspace_.arena());
    if (is_same(spelled[position], arguments[position])) return true;
  }
  return miss([&] {
    return Miss{Miss::Kind::Argument, step.constraint, node, position, expected,
                arguments[position]};
  });
}

[[gnu::noinline]] bool Matcher::result(Steps steps, Accept accept) {
  const code::Step& step = steps.front();
  const code::Register index_term = step.detail;
  const auto is = [&](const Datum& item) {
    if (!item.is_value()) return false;
    const Datum results = outcome_of(graph_, source(item.id(), view_));
    if (!results.is_list()) return false;
    const Datum index = known(index_term);
    auto position = static_cast<std::int64_t>(graph_.position(item.id()));
    if (index.is(Datum::Kind::Int) && index.as_int() < 0)
      position -= static_cast<std::int64_t>(results.items().size());
    return tentatively([&] {
      return unify(step.subject, item) && unify(step.other, results) &&
             unify(index_term, Datum::integer(position)) && run(steps.subspan(1), accept);
    });
  };
  const Datum item = frame_[step.subject];
  if (item.is_bound()) {
    return is(item) ||
           miss([&] { return Miss{Miss::Kind::Op, step.constraint, node_of(item), 0, {}, item}; });
  }
  const Datum results = frame_[step.other];
  return results.is_list() && std::ranges::any_of(results.items(), is);
}

/// The op at the subject picks the alternatives that are worth a try.
[[gnu::noinline]] bool Matcher::choice(Steps steps, Accept accept) {
  const auto& choice = detail<code::Choice>(steps.front());
  const NodeId node = node_of(frame_[steps.front().subject]);
  const code::OpId op = node ? graph_.op(node).id : 0;
  if (!choice.producers.may_hold(op)) return false;
  const auto rest = [&] { return run(steps.subspan(1), accept); };
  const Accept then = steps.size() == 1 ? accept : Accept(rest);
  // NOLINTNEXTLINE(readability-use-anyofallof): it would be unrolled for far longer lists.
  for (const code::Alternative& alternative : frame_.image[choice.alternatives]) {
    if (!alternative.producers.may_hold(op)) continue;
    workspace_.spend(1);
    if (tentatively([&] { return run(frame_.image[alternative.steps], then); })) return true;
  }
  return false;
}

[[gnu::noinline]] bool Matcher::compute(const code::Step& step) {
  const auto& condition = detail<code::Condition>(step);
  const Datum value = interpreter_.run(frame_, condition.routine);
  if (step.kind == code::Step::Kind::Value) {
    return (value.is_bound() && unify(step.subject, value)) || miss([&] {
             return Miss{Miss::Kind::Value, step.constraint, {}, 0, frame_[step.subject], value};
           });
  }
  if (proved(truth_of(value))) return true;
  if (condition.limit.count != 0) limit_ = frame_.image[condition.limit];
  return miss([&] { return Miss{Miss::Kind::Guard, step.constraint, {}, 0, {}, value}; });
}

}  // namespace reknit::engine
