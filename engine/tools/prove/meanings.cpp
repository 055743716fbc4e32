#include "engine/tools/prove/meanings.h"

#include <unordered_map>

#include "dsl/sema/library.h"
#include "engine/ops/op_table.h"
#include "rules/shipped.h"

namespace reknit::engine::prove {
namespace {

bool gives_only_types(const dsl::Expr& body) {
  const auto tabulates = [](const dsl::Expr& part) { return part.applies(dsl::Builtin::Tabulate); };
  const auto fakes = [](const dsl::Expr& part) {
    return !part.overloads.empty() && part.overloads.front().op == &fake_op();
  };
  return dsl::any_part(body, fakes) && !dsl::any_part(body, tabulates);
}

/// Files of the prelude, checked from their text.
class Shelf {
 public:
  explicit Shelf(std::span<const ShippedFile> shipped) {
    const std::vector<dsl::RuleFile> files = dsl::rule_files_of(shipped);
    library_ = dsl::load_rules(files, files);
    library_->diagnostics.throw_if_errors();
    for (const dsl::Definition& each : library_->definitions) by_op_[each.op].push_back(&each);
  }

  const std::deque<dsl::Definition>& all() const { return library_->definitions; }
  std::vector<const dsl::Definition*> of(const Op& op) const {
    const auto found = by_op_.find(&op);
    return found != by_op_.end() ? found->second : std::vector<const dsl::Definition*>();
  }

 private:
  std::unique_ptr<dsl::Library> library_;
  std::unordered_map<const Op*, std::vector<const dsl::Definition*>> by_op_;
};

const Shelf& shipped_meanings() {
  static const Shelf kShelf(meaning_files());
  return kShelf;
}

const Shelf& composites() {
  static const Shelf kShelf(prelude_files());
  return kShelf;
}

}  // namespace

Meanings::Bodies Meanings::of(const Op& op) const {
  Bodies bodies{Source::Shipped, shipped_meanings().of(op)};
  if (!bodies.definitions.empty()) return bodies;
  const auto says_too_little = [](const dsl::Definition* each) {
    return gives_only_types(each->body);
  };
  bodies.source = Source::Own;
  for (const dsl::Definition& each : own_) {
    if (each.op == &op && !says_too_little(&each)) bodies.definitions.push_back(&each);
  }
  if (!bodies.definitions.empty()) return bodies;
  bodies = {Source::Composite, composites().of(op)};
  std::erase_if(bodies.definitions, says_too_little);
  return bodies;
}

std::vector<const Op*> Meanings::shipped_ops() {
  std::vector<const Op*> ops;
  for (const dsl::Definition& each : shipped_meanings().all()) ops.push_back(each.op);
  return ops;
}

}  // namespace reknit::engine::prove
