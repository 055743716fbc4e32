#pragma once

#include "engine/tools/prove/evaluator.h"

namespace reknit::engine::prove {

/// Where a value is wanted.
struct Wish {
  const Op* op = nullptr;  // Without one, it is a tensor or a list of them.
  std::size_t position = 0;
  bool is_item = false;  // Of the list at that position.

  Wish item() const { return {op, position, true}; }
};

/// Makes the values that a pattern leaves open: every one that an argument can be as rules see it,
/// within the bounds.
class Inventor {
 public:
  Inventor(Case& owner, SymEvaluator& evaluator) : case_(owner), evaluator_(evaluator) {}

  /// `earlier` are the arguments before it, if they are known.
  Datum invent(const Wish& wish, Arguments earlier = {});
  /// A stretch of a list, beside other items.
  Datum invent_stretch(const Wish& wish);
  /// The most items of a run.
  std::size_t longest_run(const Wish& wish) const;
  /// Requires that the last of `arguments` is spelled as rules see it.
  void require_resolved(const Op& op, Arguments arguments);

 private:
  Datum choose(const Wish& wish);
  Datum choose_item(const Wish& wish);
  Datum choose_items(const Wish& wish, std::size_t count);
  Datum choose_number();
  Datum choose_tensor();

  Case& case_;
  SymEvaluator& evaluator_;
};

}  // namespace reknit::engine::prove
