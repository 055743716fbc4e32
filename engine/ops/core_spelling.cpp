#include "engine/ops/core_spelling.h"

#include <algorithm>
#include <numeric>

#include "engine/ops/op_table.h"
#include "engine/ops/semantics.h"

namespace reknit::engine {
namespace {

Dims dims_of(const Datum& argument) {
  Dims dims;
  for_each_leaf({&argument, 1},
                [&](const Datum& dim) { dims.push_back(static_cast<int>(dim.as_int())); });
  return dims;
}

/// The permutation that puts each of `sources` at its destination, and keeps the rest in order.
Dims moved_order(std::size_t rank, const Dims& sources, const Dims& destinations) {
  Dims order(rank, -1);
  if (rank == 0) return order;
  for (std::size_t i = 0; i < sources.size(); ++i)
    order[static_cast<std::size_t>(destinations[i])] = sources[i];
  int next = 0;
  for (int& dim : order) {
    while (std::ranges::count(sources, next) != 0) ++next;
    if (dim < 0) dim = next++;
  }
  return order;
}

}  // namespace

bool is_core(const Op& op) {
  if (op.is(Trait::Core) || op.is(Trait::Assertion) || op.space != "aten") return true;
  const Op* view = viewing_twin(op);
  return view != nullptr && view->is(Trait::Core);
}

CoreSpelling core_spelling(const Op& op, Arguments arguments) {
  using enum CoreSpelling::Kind;
  const std::size_t rank = arguments[0].type().rank();
  switch (op.semantics->core_form) {
    case CoreForm::None: return {};
    case CoreForm::View: return {View};
    case CoreForm::Subtraction: return {Subtraction};
    case CoreForm::Clone: return {Clone};
    case CoreForm::Flip: return {Permute, moved_order(rank, {0}, {static_cast<int>(rank) - 1})};
    case CoreForm::MoveDims:
      return {Permute, moved_order(rank, dims_of(arguments[1]), dims_of(arguments[2]))};
    case CoreForm::SwapDims: break;
  }
  Dims order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (rank > 0) std::swap(order[arguments[1].as_int()], order[arguments[2].as_int()]);
  return {Permute, order};
}

}  // namespace reknit::engine
