#include "engine/ops/effects.h"

#include <limits>

#include "engine/ops/semantics.h"
#include "engine/types/shapes.h"

namespace reknit::engine {
namespace {

/// Python's truth of a number or a symbolic scalar; `absent` for None.
Truth is_truthy(const Datum& datum, Truth absent) {
  if (datum.is_none()) return absent;
  if (datum.is_number()) return truth(datum.to_double() != 0);
  const bool is_condition = datum.is_value() && datum.type().kind == Type::Kind::Bool;
  return is_condition ? holds(datum.type().scalar) : Truth::Unknown;
}

/// A device without an index is whichever one is current.
Truth is_on(const Type& type, const Datum& device) {
  if (device.is_none()) return Truth::True;
  if (!device.is(Datum::Kind::Device)) return Truth::Unknown;
  const Device wanted = device.as_device();
  if (wanted == type.device) return Truth::True;
  const bool may_match = wanted.index < 0 || type.device.index < 0;
  return wanted.kind == type.device.kind && may_match ? Truth::Unknown : Truth::False;
}

/// Whether a tensor has the dtype, layout and device that a call names.
Truth has_options(const Type& type, const Op& op, Arguments arguments) {
  const auto agrees = [&](Slot slot, Datum actual) {
    const Datum wanted = argument_in(slot, op, arguments);
    return wanted.is_value() ? Truth::Unknown : truth(wanted.is_none() || wanted == actual);
  };
  const bool may_differ = !type.dtype_is_sure && !argument_in(Slot::DType, op, arguments).is_none();
  return (may_differ ? Truth::Unknown : agrees(Slot::DType, Datum::of(type.dtype))) &
         agrees(Slot::Layout, Datum::of(type.layout)) &
         is_on(type, argument_in(Slot::Device, op, arguments));
}

/// For `to` and its kin, whether the elements stay what and where they are.
Truth converts_nothing(const Op& op, Arguments arguments) {
  if (!arguments[0].is_tensor()) return Truth::Unknown;
  const Type& self = arguments[0].type();
  if (!arguments[1].is_tensor()) return has_options(self, op, arguments);
  const Type& other = arguments[1].type();
  if (!self.dtype_is_sure || !other.dtype_is_sure) return Truth::Unknown;
  return truth(self.dtype == other.dtype && self.layout == other.layout &&
               self.device == other.device);
}

Truth to_returns_self(const Op& op, Arguments arguments) {
  const Truth same = converts_nothing(op, arguments) &
                     !is_truthy(argument_in(Slot::Copy, op, arguments), Truth::False);
  const Datum format = argument_in(Slot::MemoryFormat, op, arguments);
  if (format.is_none() || format == Datum::of(MemoryFormat::Preserve)) return same;
  const std::optional<MemoryFormat> suggested = suggested_format(arguments[0].type());
  return same & (suggested ? truth(Datum::of(*suggested) == format) : Truth::Unknown);
}

Truth contiguous_returns_self(const Op& op, Arguments arguments) {
  const Datum format = argument_in(Slot::MemoryFormat, op, arguments);
  const bool named =
      format.is(Datum::Kind::MemoryFormat) && format != Datum::of(MemoryFormat::Preserve);
  return is_contiguous(arguments[0].type(), named ? format.as_format() : MemoryFormat::Contiguous);
}

/// The shape that a call of `reshape` or its kin asks for.
std::optional<Sizes> requested_shape(Sharing sharing, Arguments arguments) {
  const Type& self = arguments[0].type();
  if (sharing == Sharing::IfFlattenable) {
    const auto first = wrap_dim(arguments[1], self.rank());
    const auto last = wrap_dim(arguments[2], self.rank());
    if (!first || !last) return std::nullopt;
    return flattened(self.sizes, *first, *last);
  }
  if (arguments[1].is_tensor()) return copy_of(arguments[1].type().sizes);
  std::optional<Sizes> shape = sizes_in(arguments[1]);
  if (!shape || refuted(complete_shape(*shape, self.numel()))) return std::nullopt;
  return shape;
}

Truth reshape_returns_view(Sharing sharing, Arguments arguments) {
  const Type& self = arguments[0].type();
  if (proved(is_contiguous(self))) return Truth::True;
  const std::optional<Sizes> shape = requested_shape(sharing, arguments);
  Sizes strides;
  return shape ? view_strides(self, shape_of(*shape), strides).always : Truth::Unknown;
}

/// Whether a call whose op may go either way gives a view of its first argument.
Truth returns_view(const Op& op, Arguments arguments) {
  const Sharing sharing = op.semantics->shares;
  if (sharing == Sharing::IfOneOperand) {
    return arguments[1].is_list() && arguments[1].items().size() > 1 ? Truth::False
                                                                     : Truth::Unknown;
  }
  const Datum& self = arguments[0];
  if (!self.is_tensor() || self.type().layout != Layout::Strided) return Truth::Unknown;
  try {
    switch (sharing) {
      case Sharing::IfContiguous: return contiguous_returns_self(op, arguments);
      case Sharing::IfUnconverted: return to_returns_self(op, arguments);
      case Sharing::IfInactive: return (!is_active(op, arguments)) | equal(self.type().numel(), 0);
      case Sharing::IfEmpty: return equal(self.type().numel(), 0) & Truth::Unknown;

      default: return reshape_returns_view(sharing, arguments);
    }
  } catch (const SizeError&) {
    return Truth::Unknown;
  }
}

Truth has_sizes(Shape actual, const Datum& wanted) {
  if (wanted.is_none()) return Truth::True;
  const std::optional<Sizes> sizes = sizes_in(wanted);
  if (!sizes) return Truth::Unknown;
  if (sizes->size() != actual.size()) return Truth::False;
  Truth same = Truth::True;
  for (std::size_t dim = 0; dim < actual.size(); ++dim) {
    same = same & equal(actual[dim], (*sizes)[dim]);
  }
  return same;
}

Truth is_in_range(Arguments arguments, bool is_size) {
  const std::optional<Size> value = arguments[0].to_size();
  // The range of a symbol that comes from data is what this very assertion establishes.
  if (!value || depends_on_data(*value)) return Truth::Unknown;
  const std::optional<Size> low = is_size && arguments[1].is_none() ? 0 : arguments[1].to_size();
  const std::optional<Size> high = arguments[2].to_size();
  return (low ? at_most(*low, *value) : Truth::True) &
         (high ? at_most(*value, *high) : Truth::True);
}

/// Kernels for half types keep a one-element second operand in float32, but round a first one.
/// Complex products fuse one of their multiplications.
bool may_round_by_position(const Datum& tensor, const Datum& other) {
  if (!tensor.is_tensor()) return false;
  const DType dtype = tensor.type().dtype;
  if (category(dtype) == Category::Complex) return true;
  if (dtype != DType::Float16 && dtype != DType::BFloat16) return false;
  return !other.is_tensor() || other.type().dtype != dtype;
}

}  // namespace

Truth is_active(const Op& op, Arguments arguments) {
  return is_truthy(argument_in(Slot::Training, op, arguments), Truth::True) &
         is_truthy(argument_in(Slot::DropRate, op, arguments), Truth::True);
}

bool views_by_strides(const Op& op, Arguments arguments) {
  const Sharing sharing = op.is(Trait::StrictView) ? Sharing::IfViewable : op.semantics->shares;
  switch (sharing) {
    case Sharing::IfContiguous: return true;
    case Sharing::IfUnconverted: {
      const Datum format = argument_in(Slot::MemoryFormat, op, arguments);
      return !format.is_none() && format != Datum::of(MemoryFormat::Preserve) &&
             !refuted(converts_nothing(op, arguments));
    }
    case Sharing::IfViewable:
    case Sharing::IfViewableAs:
    case Sharing::IfFlattenable: break;
    default: return false;
  }
  if (!arguments[0].is_tensor() || !arguments[0].type().rank_is_sure()) return true;
  try {
    const std::optional<Sizes> shape = requested_shape(sharing, arguments);
    return !shape || !only_splits(arguments[0].type().sizes, shape_of(*shape));
  } catch (const SizeError&) {
    return true;
  }
}

Aliasing detail::aliasing(const Op& op, Arguments arguments) {
  const Sharing sharing = op.semantics->shares;
  if (sharing == Sharing::Always) return Aliasing::View;
  const bool is_open = sharing != Sharing::Unknown && arguments[0].is_tensor() &&
                       !arguments[0].type().strides_are_sure() && views_by_strides(op, arguments);
  return is_open ? Aliasing::Maybe : recorded_aliasing(op, arguments);
}

Aliasing recorded_aliasing(const Op& op, Arguments arguments) {
  switch (op.semantics->shares) {
    case Sharing::Never: return Aliasing::Fresh;
    case Sharing::Always: return Aliasing::View;
    case Sharing::Unknown: return Aliasing::Maybe;
    default: break;
  }
  const Truth view = returns_view(op, arguments);
  if (view == Truth::Unknown) return Aliasing::Maybe;
  return proved(view) ? Aliasing::View : Aliasing::Fresh;
}

bool writes(const Op& op, Arguments arguments, std::size_t position) {
  if (!op.is(Trait::Mutating)) return op.is(Trait::Opaque);
  const Semantics& semantics = *op.semantics;
  const bool hidden = position < std::numeric_limits<std::uint8_t>::digits &&
                      ((semantics.hidden_writes >> position) & 1U) != 0;
  if (!hidden && !op.parameters[position].written) return false;
  return !semantics.needs_training || !refuted(is_active(op, arguments));
}

bool detail::is_pure(const Op& op, Arguments arguments) {
  const Semantics& semantics = *op.semantics;
  if (!semantics.needs_training) return false;
  if (refuted(is_active(op, arguments))) return true;
  // A normalization that keeps no running statistics has nothing to update.
  if (semantics.hidden_writes == 0) return false;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    if (!arguments[position].is_none() && writes(op, arguments, position)) return false;
  }
  return true;
}

Truth assertion_holds(const Op& op, Arguments arguments) {
  switch (op.semantics->check) {
    case Check::Condition: return is_truthy(arguments[0], Truth::Unknown);
    case Check::Range: return is_in_range(arguments, false);
    case Check::SizeRange: return is_in_range(arguments, true);
    case Check::Metadata: break;
    case Check::None: return Truth::Unknown;
  }
  if (!arguments[0].is_tensor()) return Truth::Unknown;
  const Type& type = arguments[0].type();
  if ((!type.rank_is_sure() && !arguments[1].is_none()) ||
      (!type.strides_are_sure() && !arguments[2].is_none())) {
    return Truth::Unknown;
  }
  return has_sizes(type.sizes, arguments[1]) & has_sizes(type.strides, arguments[2]) &
         has_options(type, op, arguments);
}

Truth copies(const Op& op, Arguments arguments) {
  const Semantics& semantics = *op.semantics;
  if (!op.is(Trait::MovesData)) return op.is(Trait::Opaque) ? Truth::Unknown : Truth::False;
  const Truth fresh =
      semantics.shares == Sharing::Never ? Truth::True : !returns_view(op, arguments);
  return op.is(Trait::Converts) ? fresh & converts_nothing(op, arguments) : fresh;
}

bool commutes(const Op& op, Arguments arguments) {
  if (!op.is(Trait::Commutative)) return false;
  const Datum alpha = argument_in(Slot::Alpha, op, arguments);
  return (alpha.is_none() || alpha == Datum::integer(1)) &&
         !may_round_by_position(arguments[0], arguments[1]) &&
         !may_round_by_position(arguments[1], arguments[0]);
}

}  // namespace reknit::engine
