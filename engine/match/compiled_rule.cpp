#include "engine/match/compiled_rule.h"

#include <algorithm>
#include <atomic>
#include <deque>

#include "engine/interpret/codegen.h"
#include "engine/interpret/simplify.h"
#include "engine/match/keys.h"
#include "engine/ops/binding.h"

namespace reknit::engine {
namespace {

/// Lays a rule out in an image.
class Assembler {
 public:
  Assembler(const dsl::Rule& rule, bool for_tools)
      : rule_(rule), for_tools_(for_tools), codegen_(rule.variables.size(), for_tools) {}

  std::vector<Image::Word> assemble() && {
    AnchoredPlan plan = plan_of(rule_);
    if (!for_tools_) optimize(plan, rule_, exprs_);
    code::Rule code{.plan = steps(plan.steps),
                    .slot_count = static_cast<std::uint32_t>(rule_.variables.size()),
                    .anchor = plan.anchor,
                    .starts_with_choice = static_cast<code::Flag>(plan.starts_with_choice)};
    if (for_tools_ || !rule_.splice) code.rewrite = routine(rule_.rewrite);
    if (const std::optional<dsl::Splice>& splice = rule_.splice) {
      code.splice = {routine(splice->stretch),
                     routine(splice->finish),
                     splice->host,
                     splice->list,
                     splice->items,
                     splice->targets};
    }
    code.splice.registers = codegen_.register_count();
    if (!for_tools_) code.keys = index_keys(rule_.pattern, plan, codegen_);
    list_ops(code);
    std::vector<Ref<char>> keys;
    gather_tag_keys(rule_.rewrite, keys);
    code.tag_keys = image_.add(keys);
    code.frame = codegen_.frame_layout();
    image_.add_one(code);
    return image_.take();
  }

 private:
  code::Routine routine(const dsl::Expr& expr) {
    return for_tools_ ? codegen_.routine(expr) : codegen_.routine(simplified(expr));
  }

  code::Register term(const dsl::Term& term) {
    if (term.is_variable()) return term.slot;
    return term.kind == dsl::Term::Kind::Any ? code::kNoRegister : codegen_.constant(term.constant);
  }

  Ref<code::Step> steps(const Plan& plan) {
    std::vector<code::Step> all;
    all.reserve(plan.size());
    for (const Step& planned : plan) {
      code::Step& added = all.emplace_back(step(planned));
      if (for_tools_) added.constraint = planned.constraint;
    }
    return image_.add(all);
  }

  code::Step step(const Step& step) {
    using enum Step::Kind;
    constexpr code::Register kNone = code::kNoRegister;
    switch (step.kind) {
      case Producer:
      case User:
      case Root: return {step.kind, step.what<dsl::CallOf>().result, kNone, call(step)};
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
                       static_cast<code::Flag>(is_last), arguments(*form)});
    }
    return image_.add_one(code::Call{image_.add(forms), image_.add(step.via), term(call.op),
                                     term(call.rest), static_cast<std::uint32_t>(call.rest_from)});
  }

  Ref<code::Argument> arguments(const dsl::Form& form) {
    std::vector<code::Argument> all;
    for (std::uint32_t i = 0; i < form.arguments.size(); ++i) {
      const dsl::Term& argument = form.arguments[i];
      if (argument.kind == dsl::Term::Kind::Any) continue;
      const Parameter& parameter = form.op->parameters[i];
      const bool has_spellings =
          !argument.is_variable() &&
          (parameter.is_bound() ||
           fixed_spelling(parameter, argument.constant) != argument.constant);
      all.push_back({i, term(argument), static_cast<code::Flag>(has_spellings)});
    }
    return image_.add(all);
  }

  std::uint32_t choice(const Step& step) {
    const auto& [subject, patterns] = step.what<dsl::OneOf>();
    code::Choice choice;
    std::vector<code::Alternative> alternatives(patterns.size());
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      code::OpFilter& producers = alternatives[i].producers;
      // The tools hear of each alternative that fails.
      if (const auto ops = for_tools_ ? std::nullopt : producer_ops(patterns[i], subject)) {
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

  void list_ops(code::Rule& code) {
    std::vector<code::OpId> all;
    std::vector<code::OpId> inner;
    dsl::for_each_constraint(rule_.pattern, [&](const dsl::Constraint& constraint) {
      const auto* call = constraint.as<dsl::CallOf>();
      if (call == nullptr) return;
      for (const dsl::Form& form : call->forms) {
        all.push_back(form.op->id);
        if (call->result != code.anchor) inner.push_back(form.op->id);
      }
    });
    for (std::vector<code::OpId>* ids : {&all, &inner}) {
      std::ranges::sort(*ids);
      ids->erase(std::ranges::unique(*ids).begin(), ids->end());
    }
    code.ops = image_.add(all);
    code.inner_ops = image_.add(inner);
  }

  void gather_tag_keys(const dsl::Expr& expr, std::vector<Ref<char>>& keys) {
    for (const dsl::Expr& operand : expr.operands) gather_tag_keys(operand, keys);
    if (expr.kind == dsl::Expr::Kind::Tag && expr.operands[1].constant.is(Datum::Kind::String))
      keys.push_back(image_.add(expr.operands[1].constant.text()));
  }

  const dsl::Rule& rule_;
  bool for_tools_;
  Codegen codegen_;
  ImageWriter& image_ = codegen_.image();
  std::deque<dsl::Expr> exprs_;
};

}  // namespace

CompiledRule::CompiledRule(const dsl::Rule& rule, Purpose purpose)
    : rule_(&rule), own_words_(Assembler(rule, purpose == Purpose::Tools).assemble()) {
  adopt(own_words_);
}

CompiledRule::CompiledRule(const dsl::Rule& rule, std::span<const Image::Word> words)
    : rule_(&rule) {
  adopt(words);
}

void CompiledRule::adopt(std::span<const Image::Word> words) {
  static std::atomic<std::uint64_t> count;
  static_assert(sizeof(code::Rule) % sizeof(Image::Word) == 0);
  words_ = words;
  code_ =
      &image().at<code::Rule>(static_cast<std::uint32_t>(words.size_bytes() - sizeof(code::Rule)));
  serial_ = ++count;
}

}  // namespace reknit::engine
