#include "engine/ops/infer/doubts.h"

#include <algorithm>

#include "engine/ops/effects.h"
#include "engine/ops/infer/layout_flow.h"
#include "engine/ops/semantics.h"
#include "engine/support/hash.h"
#include "engine/types/shapes.h"

namespace reknit::engine {
namespace {

template <class Predicate>
bool any_tensor(Arguments arguments, const Predicate& holds) {
  return std::ranges::any_of(arguments, [&](const Datum& argument) {
    return argument.is_list() ? any_tensor(argument.items(), holds)
                              : argument.is_tensor() && holds(argument.type());
  });
}

bool has_unsure_rank(const Type& type) { return !type.rank_is_sure(); }

/// Whether the call drops a dimension for only some sizes.
bool squeezes_dynamic_size(const Op& op, Arguments arguments) {
  if (!op.is(Trait::Squeezes) || !arguments.front().is_tensor()) return false;
  const Shape sizes = arguments.front().type().sizes;
  const auto may_be_one = [](Size size) { return equal(size, 1) == Truth::Unknown; };
  const Datum dims = argument_in(Slot::Dim, op, arguments);
  if (dims.is_none() || sizes.empty()) return std::ranges::any_of(sizes, may_be_one);
  bool varies = false;
  for_each_leaf({&dims, 1}, [&](const Datum& listed) {
    const std::optional<std::size_t> dim = wrap_dim(listed, sizes.size());
    varies = varies || !dim || may_be_one(sizes[*dim]);
  });
  return varies;
}

/// Whether the call spells out every size of its result.
bool states_shape(const Op& op, Arguments arguments) {
  return op.parameters.size() == 2 && op.parameters[1].role == Parameter::Role::Shape &&
         arguments[1].is_list() &&
         std::ranges::count(arguments[1].items(), Datum::integer(-1)) == 0;
}

/// The key of the one shape that an op passes on, or 0.
std::uint64_t passed_key(const Op& op, Arguments arguments) {
  const Semantics& semantics = *op.semantics;
  if (semantics.layout_rule != LayoutRule::Elementwise && semantics.shares != Sharing::IfInactive &&
      semantics.shares != Sharing::IfContiguous) {
    return 0;
  }
  const std::uint64_t key = arguments[0].is_tensor() ? arguments[0].type().shape_key : 0;
  const auto may_broadcast = [&](const Type& type) {
    return type.shape_key != key && (type.rank() > 0 || !type.rank_is_sure());
  };
  return op.base == "ravel" || any_tensor(arguments, may_broadcast) ? 0 : key;
}

}  // namespace

std::uint64_t shape_key_of(const Op& op, Arguments arguments, std::size_t position) {
  std::uint64_t key = mix(op.id, position);
  for (const Datum& argument : arguments) {
    if (argument.is_list()) {
      key = mix(key, shape_key_of(op, argument.items(), argument.items().size()));
    } else if (argument.is_value()) {
      const Type& type = argument.type();
      key = mix(mix(mix(key, type.shape_key), type.scalar.hash()), type.rank());
      for (const Size size : type.sizes) key = mix(key, size.hash());
    } else {
      key = mix(key, argument.hash());
    }
  }
  return std::max<std::uint64_t>(key, 1);
}

Type with_doubts(const Op& op, Arguments arguments, std::size_t position, Type result) {
  result.shape_key = 0;
  if (any_tensor(arguments, has_unsure_rank) && !states_shape(op, arguments)) {
    result.shape_key = passed_key(op, arguments);
    if (result.shape_key == 0) result.shape_key = shape_key_of(op, arguments, position);
  } else if (squeezes_dynamic_size(op, arguments)) {
    result.shape_key = shape_key_of(op, arguments, position);
  }
  result.dtype_is_sure =
      result.dtype == DType::Bool || !argument_in(Slot::DType, op, arguments).is_none() ||
      !any_tensor(arguments, [](const Type& type) { return !type.dtype_is_sure; });
  Certainty& certainty = result.stride_certainty;
  certainty = result.rank_is_sure() ? Certainty::Sure : Certainty::Recorded;
  for_each_layout_source(op, arguments, result, [&](const Datum& source) {
    certainty = std::max(certainty, source.type().stride_certainty);
  });
  return result;
}

void pass_on_doubts(const Op& op, Arguments arguments, bool guessed, Types& types,
                    std::vector<const Type*>& results) {
  if (!guessed && !op.is(Trait::Squeezes) &&
      !any_tensor(arguments, [](const Type& type) { return !type.is_sure(); })) {
    return;
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    Type result = *results[i];
    if (result.is_tensor()) {
      result = with_doubts(op, arguments, i, result);
      if (guessed) result.stride_certainty = Certainty::Guessed;
    } else if (any_tensor(arguments, has_unsure_rank)) {
      result.scalar = types.symbols().unsure(result.scalar, shape_key_of(op, arguments, i));
    }
    results[i] = types.intern(result);
  }
}

const Type& as_recorded(const Type& type, Types& types) {
  if (type.is_sure() && type.is_static()) return type;
  const auto recorded = [&](Size size) { return types.symbols().as_recorded(size); };
  Sizes sizes(type.sizes.size());
  Sizes strides(type.strides.size());
  std::ranges::transform(type.sizes, sizes.begin(), recorded);
  std::ranges::transform(type.strides, strides.begin(), recorded);
  Type plain = type;
  plain.stride_certainty = Certainty::Sure;
  plain.dtype_is_sure = true;
  plain.shape_key = 0;
  plain.sizes = shape_of(sizes);
  plain.strides = shape_of(strides);
  plain.offset = recorded(type.offset);
  plain.scalar = recorded(type.scalar);
  return *types.intern(plain);
}

}  // namespace reknit::engine
