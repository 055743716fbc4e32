// The part of binding.h that respells arguments.

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/ops/binding.h"
#include "engine/ops/semantics.h"
#include "engine/types/shapes.h"

namespace reknit::engine {
namespace {

/// The tensor whose dimensions a call's arguments count, if there is one.
const Type* counted_operand(const Op& op, Arguments arguments) {
  const Datum& first = arguments.front();
  const auto is_countable = [](const Datum& x) { return x.is_tensor() && x.type().rank_is_sure(); };
  if (!first.is_list()) return is_countable(first) ? &first.type() : nullptr;
  const bool skips_empty = op.parameters[1].role == Parameter::Role::Dim;
  const Type* operand = nullptr;
  for (const Datum& item : first.items()) {
    if (!is_countable(item)) return nullptr;
    operand = &item.type();
    if (!skips_empty || !is_legacy_empty(*operand)) break;
  }
  return operand;
}

/// Visits the arguments of one call that have several spellings.
class Respelling {
 public:
  enum class Goal : std::uint8_t { Static, Symbolic, Implicit };

  Respelling(const Op& op, std::span<Datum> arguments, Arena& arena, Goal goal)
      : op_(op), arguments_(arguments), arena_(arena), goal_(goal) {}

  /// Returns whether an argument stayed because its spelling would be symbolic.
  bool run() {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Parameter& parameter = op_.parameters[i];
      if (goal_ != Goal::Implicit) convert(parameter.type, arguments_[i]);
      if (parameter.role == Parameter::Role::Plain) continue;
      if (operand_ == nullptr) operand_ = counted_operand(op_, arguments_);
      try {
        if (operand_ != nullptr) respell(parameter.role, arguments_[i]);
      } catch (const SizeError&) {
        continue;  // It is out of range, so it stays.
      }
    }
    return stayed_;
  }

 private:
  /// Replaces a lone argument, or each item of a list, copying the list only if it changes.
  template <class Change>
  void map(Datum& argument, const Change& change) {
    if (!argument.is_list()) {
      argument = change(argument, 0);
      return;
    }
    const Arguments items = argument.items();
    std::span<Datum> copy;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const Datum item = change(items[i], i);
      if (item == items[i]) continue;
      if (copy.empty()) copy = arena_.copy(items);
      copy[i] = item;
    }
    if (!copy.empty()) argument = Datum::list(copy);
  }

  void convert(const SchemaType& type, Datum& argument) {
    if (type.base == SchemaType::Base::Float) {
      map(argument, [](const Datum& item, std::size_t) {
        return item.is(Datum::Kind::Int) ? Datum::real(item.to_double()) : item;
      });
    } else if (type.fixed_length > 0 && argument.to_size()) {
      const std::span<Datum> items = arena_.allocate<Datum>(type.fixed_length);
      std::ranges::fill(items, argument);
      argument = Datum::list(items);
    } else if (type.base == SchemaType::Base::Device && argument.is(Datum::Kind::String)) {
      if (const auto device = Device::named(argument.text())) argument = Datum::of(*device);
    }
  }

  void respell(Parameter::Role role, Datum& argument) {
    using enum Parameter::Role;
    switch (role) {
      case Dim: return respell_dims(argument, operand_->rank());
      case NewDim: return respell_dims(argument, operand_->rank() + 1);
      case Index: return respell_index(argument);
      case Start:
      case End: return respell_bound(argument, role == End);
      case Shape: return respell_shape(argument);
      case Expanded: return respell_expansion(argument);
      case Plain: return;
    }
  }

  Datum spelled(const Datum& argument, Size size) {
    if (argument.to_size() == size) return argument;
    if (size.is_static() || goal_ == Goal::Symbolic) return Datum::of(size);
    stayed_ = true;
    return argument;
  }

  /// The operand's size along the call's `dim`.
  std::optional<Size> extent() const {
    const auto dim = wrap_dim(argument_in(Slot::Dim, op_, arguments_), operand_->rank());
    if (!dim || operand_->rank() == 0) return std::nullopt;
    return operand_->sizes[*dim];
  }

  void respell_dims(Datum& argument, std::size_t rank) {
    map(argument, [&](const Datum& item, std::size_t) {
      const std::optional<std::size_t> dim = wrap_dim(item, rank);
      return dim ? Datum::integer(static_cast<std::int64_t>(*dim)) : item;
    });
  }

  void respell_index(Datum& argument) {
    const std::optional<Size> size = extent();
    const std::optional<Size> index = argument.to_size();
    if (!size || !index) return;
    if (goal_ != Goal::Implicit) {
      const Size position = wrap_index(*index, *size);
      if (!proved(less(position, 0))) argument = spelled(argument, position);
    } else if (argument.is(Datum::Kind::Symbolic)) {
      const Size from_end = *index - *size;
      const bool same = from_end == -1 || proved(at_most(0, *index) & less(from_end, 0));
      if (from_end.is_static() && same) argument = Datum::of(from_end);
    }
  }

  std::optional<Size> position_of(const Datum& bound, Size size, bool is_end) const {
    const std::optional<Size> position = clamp_bound(bound, size, is_end ? size : 0);
    if (!position || !is_end || *position == size) return position;
    return maximum(*position, start_);
  }

  void respell_bound(Datum& argument, bool is_end) {
    const std::optional<Size> size = extent();
    const std::optional<Size> position = size ? position_of(argument, *size, is_end) : std::nullopt;
    if (!size || !position) return;
    if (!is_end) start_ = *position;
    if (goal_ != Goal::Implicit) {
      argument = spelled(argument, *position);
    } else if (argument.is(Datum::Kind::Symbolic)) {
      Sizes candidates{std::numeric_limits<std::int64_t>::max()};
      gather_constants(*position, *size, candidates);
      const auto same = std::ranges::find_if(candidates, [&](Size candidate) {
        return position_of(Datum::of(candidate), *size, is_end) == position;
      });
      if (same != candidates.end()) argument = Datum::of(*same);
    }
  }

  /// The literal bounds that clamping may have turned into `position`.
  static void gather_constants(Size position, Size size, Sizes& constants) {
    if (position.is_static()) return constants.push_back(position);
    if (const Size from_end = position - size; from_end.is_static()) {
      return constants.push_back(from_end);
    }
    const Term term = decompose(position);
    if (term.kind != Term::Kind::Function) return;
    for (const Size operand : term.operands) gather_constants(operand, size, constants);
  }

  void respell_shape(Datum& argument) {
    if (!argument.is_list()) return;
    const Arguments items = argument.items();
    const auto is_open = [&](const Datum& item) {
      return goal_ == Goal::Implicit ? item.is(Datum::Kind::Symbolic) : item == Datum::integer(-1);
    };
    if (std::ranges::count_if(items, is_open) != 1) return;
    const auto open =
        static_cast<std::size_t>(std::ranges::find_if(items, is_open) - items.begin());
    const bool of_one_dim = !argument_in(Slot::Dim, op_, arguments_).is_none();
    const std::optional<Size> numel = of_one_dim ? extent() : operand_->numel();
    std::optional<Sizes> shape = sizes_in(argument);
    if (!numel || !shape) return;
    Size& size = (*shape)[open];
    const Size given = std::exchange(size, 1);
    if (goal_ == Goal::Implicit && !proved(less(0, product_of(shape_of(*shape))))) return;
    size = -1;
    if (refuted(complete_shape(*shape, *numel))) return;
    if (goal_ == Goal::Implicit && size != given) return;
    const Datum item = goal_ == Goal::Implicit ? Datum::integer(-1) : spelled(items[open], size);
    map(argument, [&](const Datum& old, std::size_t i) { return i == open ? item : old; });
  }

  void respell_expansion(Datum& argument) {
    if (!argument.is_list() || argument.items().size() < operand_->rank()) return;
    const std::size_t added = argument.items().size() - operand_->rank();
    map(argument, [&](const Datum& item, std::size_t i) {
      if (i < added) return item;
      const Size size = operand_->sizes[i - added];
      const Datum keep = Datum::integer(-1);
      if (goal_ != Goal::Implicit) return item == keep ? spelled(item, size) : item;
      return item.is(Datum::Kind::Symbolic) && item.to_size() == size ? keep : item;
    });
  }

  const Op& op_;
  std::span<Datum> arguments_;
  Arena& arena_;
  Goal goal_;
  const Type* operand_ = nullptr;
  Size start_;  // A slice's start precedes its end.
  bool stayed_ = false;
};

}  // namespace

bool normalize(const Op& op, std::span<Datum> arguments, Arena& arena) {
  return op.is(Trait::HasSpellings) &&
         Respelling(op, arguments, arena, Respelling::Goal::Static).run();
}

void resolve(const Op& op, std::span<Datum> arguments, Arena& arena) {
  if (!op.is(Trait::HasSpellings)) return;
  Respelling(op, arguments, arena, Respelling::Goal::Symbolic).run();
}

std::optional<Datum> fixed_spelling(const Parameter& parameter, const Datum& constant) {
  const SchemaType& type = parameter.type;
  const bool is_int = constant.is(Datum::Kind::Int);
  if (type.base == SchemaType::Base::Float && is_int) return Datum::real(constant.to_double());
  bool is_fixed = (type.fixed_length == 0 || !is_int) && type.base != SchemaType::Base::Device;
  for_each_leaf({&constant, 1}, [&](const Datum& leaf) {
    if (leaf.is(Datum::Kind::Int)) {
      is_fixed &= type.base != SchemaType::Base::Float &&
                  (parameter.role == Parameter::Role::Plain || leaf.as_int() >= 0);
    } else {
      is_fixed &= !parameter.is_bound();
    }
  });
  return is_fixed ? std::optional(constant) : std::nullopt;
}

bool may_be_clamped(const Op& op, Arguments resolved, std::size_t position, Arena& arena) {
  const auto stands_for = [&](std::int64_t bound) {
    const std::span<Datum> spelled = arena.copy(resolved);
    spelled[position] = Datum::integer(bound);
    resolve(op, spelled, arena);
    return spelled[position] == resolved[position];
  };
  const Parameter& parameter = op.parameters[position];
  return parameter.is_bound() && (!resolved[position].is(Datum::Kind::Int) ||
                                  stands_for(std::numeric_limits<std::int64_t>::max()) ||
                                  (parameter.role == Parameter::Role::End && stands_for(0)));
}

void make_implicit(const Op& op, std::span<Datum> arguments, Arena& arena) {
  if (!op.is(Trait::HasSpellings)) return;
  Respelling(op, arguments, arena, Respelling::Goal::Implicit).run();
}

}  // namespace reknit::engine
