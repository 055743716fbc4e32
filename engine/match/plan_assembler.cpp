#include "engine/match/plan_assembler.h"

#include <algorithm>

#include "engine/interpret/simplify.h"
#include "engine/ops/binding.h"

namespace reknit::engine {
namespace {

class PlanAssembler {
 public:
  explicit PlanAssembler(Codegen& codegen) : codegen_(codegen) {}

  Ref<code::Step> steps(const Plan& plan) {
    std::vector<code::Step> all;
    all.reserve(plan.size());
    for (const Step& planned : plan) {
      code::Step& added = all.emplace_back(step(planned));
      if (for_tools_) added.constraint = planned.constraint;
    }
    return image_.add(all);
  }

 private:
  code::Register term(const dsl::Term& term) {
    if (term.is_variable()) return term.slot;
    return term.kind == dsl::Term::Kind::Any ? code::kNoRegister : codegen_.constant(term.constant);
  }

  code::Step step(const Step& step) {
    using enum Step::Kind;
    constexpr code::Register kNone = code::kNoRegister;
    switch (step.kind) {
      case Producer:
      case User:
      case Root: return {step.kind, step.what<dsl::CallOf>().result, kNone, call(step)};
      case Chain: {
        const auto& [result, inner, ops, path] = step.what<dsl::ChainOf>();
        std::vector<code::OpId> ids(ops.size());
        std::ranges::transform(ops, ids.begin(), &Op::id);
        return {Chain, result, inner, image_.add_one(code::Chain{image_.add(ids), term(path)})};
      }
      case Result: {
        const auto& [item, results, index] = step.what<dsl::ResultOf>();
        return {Result, item, results, term(index)};
      }
      case Siblings: return {Siblings, step.what<dsl::ListOf>().list, step.via.front()};
      case List:
      case Each: return {step.kind, step.what<dsl::ListOf>().list, kNone, list(step)};
      case Choice: return {Choice, step.what<dsl::OneOf>().subject, kNone, choice(step)};
      case Value: return {Value, step.what<dsl::ValueOf>().slot, kNone, condition(step, {})};
      case Guard: return {Guard, kNone, kNone, condition(step, step.what<dsl::Guard>().limit)};
      case Alike: return {Alike, step.via[0], step.via[1]};
    }
    return {};
  }

  std::uint32_t condition(const Step& step, std::string_view limit) {
    return image_.add_one(code::Condition{codegen_.routine(*step.expr),
                                          image_.add(reads_limit(*step.expr) ? limit : "")});
  }

  std::uint32_t call(const Step& step) {
    const auto& call = step.what<dsl::CallOf>();
    std::vector<code::Form> forms;
    forms.reserve(call.forms.size());
    for (auto form = call.forms.begin(); form != call.forms.end(); ++form) {
      const bool is_last = std::ranges::find(form + 1, call.forms.end(), form->op,
                                             &dsl::Form::op) == call.forms.end();
      forms.push_back({form->op->id, static_cast<code::Flag>(form->commuted),
                       static_cast<code::Flag>(is_last), arguments(form->op, form->arguments),
                       static_cast<std::uint32_t>(form->rest_to)});
    }
    if (call.is_of_any_op())
      forms.push_back({code::kAnyOp, 0, 1, arguments(nullptr, call.leading)});
    return image_.add_one(code::Call{image_.add(forms), image_.add(step.via), term(call.op),
                                     term(call.rest), static_cast<std::uint32_t>(call.rest_from),
                                     static_cast<code::Flag>(call.open_ended)});
  }

  /// `op` is null if it may be any.
  Ref<code::Argument> arguments(const Op* op, std::span<const dsl::Term> terms) {
    std::vector<code::Argument> all;
    for (std::uint32_t i = 0; i < terms.size(); ++i) {
      const dsl::Term& argument = terms[i];
      if (argument.kind == dsl::Term::Kind::Any) continue;
      const bool has_spellings =
          !argument.is_variable() &&
          (op == nullptr || op->parameters[i].is_bound() ||
           fixed_spelling(op->parameters[i], argument.constant) != argument.constant);
      all.push_back({i, term(argument), static_cast<code::Flag>(has_spellings)});
    }
    return image_.add(all);
  }

  std::uint32_t choice(const Step& step) {
    const auto& [subject, patterns, named, arguments] = step.what<dsl::OneOf>();
    code::Choice choice;
    std::vector<code::Alternative> alternatives(patterns.size());
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      code::OpFilter& producers = alternatives[i].producers;
      // The tools hear of each alternative that fails.
      if (const auto ops =
              for_tools_ || step.is_sought ? std::nullopt : producer_ops(patterns[i], subject)) {
        for (const Op* op : *ops) producers.add(op->id);
      } else {
        producers.bits.fill(-1);
      }
      std::ranges::transform(producers.bits, choice.producers.bits, choice.producers.bits.begin(),
                             std::bit_or());
      alternatives[i].steps = steps(step.inner[i]);
    }
    choice.alternatives = image_.add(alternatives);
    return image_.add_one(choice);
  }

  std::uint32_t list(const Step& step) {
    const std::vector<dsl::Segment>& written = step.what<dsl::ListOf>().segments;
    std::vector<code::Segment> segments(written.size());
    bool only_items = true;
    for (std::size_t i = written.size(); i-- > 0;) {
      const auto& [kind, whole, run] = written[i];
      segments[i] = {kind, run.over, static_cast<std::uint8_t>(run.to_end),
                     static_cast<std::uint8_t>(only_items), term(whole)};
      only_items &= kind == dsl::Segment::Kind::Item;
      if (kind != dsl::Segment::Kind::Run) continue;
      std::vector<code::Register> lists;
      lists.reserve(run.lists.size());
      for (const dsl::Term& each : run.lists) lists.push_back(term(each));
      segments[i].run = {steps(step.inner[i]),
                         image_.add(run.variables),
                         image_.add(lists),
                         image_.add(run.locals),
                         term(run.from),
                         term(run.to),
                         run.item};
    }
    return image_.add_one(code::List{image_.add(segments)});
  }

  Codegen& codegen_;
  ImageWriter& image_ = codegen_.image();
  bool for_tools_ = codegen_.is_for_tools();
};

}  // namespace

Ref<code::Step> assemble_plan(const Plan& plan, Codegen& codegen) {
  return PlanAssembler(codegen).steps(plan);
}

std::uint32_t assemble_probe(const dsl::Expr& matches, Codegen& codegen) {
  const Plan plan = plan_of(*matches.probe, matches.operands.size(), matches.place);
  return codegen.image().add_one(code::Probe{assemble_plan(plan, codegen), matches.probe->subject});
}

}  // namespace reknit::engine
