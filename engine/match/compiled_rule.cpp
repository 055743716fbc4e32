#include "engine/match/compiled_rule.h"

#include <algorithm>
#include <atomic>
#include <deque>

#include "engine/interpret/codegen.h"
#include "engine/interpret/simplify.h"
#include "engine/match/keys.h"
#include "engine/match/plan_assembler.h"
#include "engine/ops/binding.h"

namespace reknit::engine {
namespace {

/// Lays a rule out in an image.
class Assembler {
 public:
  Assembler(const dsl::Rule& rule, bool for_tools)
      : rule_(rule),
        for_tools_(for_tools),
        codegen_(rule.variables.size(), for_tools, assemble_probe) {}

  std::vector<Image::Word> assemble() && {
    AnchoredPlan plan = plan_of(rule_);
    if (!for_tools_) optimize(plan, rule_, exprs_);
    code::Rule code{
        .plan = assemble_plan(plan.steps, codegen_),
        .slot_count = static_cast<std::uint32_t>(rule_.variables.size()),
        .anchor = plan.anchor,
        .starts_with_choice = static_cast<code::Flag>(plan.starts_with_choice),
        .starts_anywhere = static_cast<code::Flag>(!producer_ops(rule_.pattern, plan.anchor))};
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

  void list_ops(code::Rule& code) {
    std::vector<code::OpId> all;
    std::vector<code::OpId> inner;
    dsl::for_each_constraint(rule_.pattern, [&](const dsl::Constraint& constraint) {
      const std::size_t known = all.size();
      const auto* call = constraint.as<dsl::CallOf>();
      const auto* chain = constraint.as<dsl::ChainOf>();
      if (call != nullptr) {
        for (const dsl::Form& form : call->forms) all.push_back(form.op->id);
      } else if (chain != nullptr) {
        for (const Op* op : chain->ops) all.push_back(op->id);
      } else {
        return;
      }
      if (all.size() == known) all.push_back(code::kAnyOp);
      if (call == nullptr || call->result != code.anchor)
        std::ranges::copy(std::span(all).subspan(known), std::back_inserter(inner));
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
