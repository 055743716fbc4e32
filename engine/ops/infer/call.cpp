#include "engine/ops/infer/call.h"

#include "engine/ops/infer/layouts.h"
#include "engine/types/unsigned_scalar.h"

namespace reknit::engine::inferring {

void reject() { throw Verdict{Inference::Invalid}; }
void give_up(const char* assumption) { throw Verdict{Inference::Unknown, assumption}; }

std::uint64_t dim_mask(const Datum& dims, std::size_t rank) {
  std::uint64_t mask = 0;
  for (const Datum& item : items_of(dims)) {
    const std::size_t dim = dim_of(item, rank);
    assume(dim < Call::kMaxRank, "a tensor has at most 64 dimensions");
    require(!has_dim(mask, dim));
    mask |= std::uint64_t{1} << dim;
  }
  return mask;
}

DType dtype_of_number(const Datum& number) {
  const Type::Kind kind = number.is_value() ? number.type().kind : Type::Kind::None;
  if (number.is(Datum::Kind::Bool) || kind == Type::Kind::Bool) return DType::Bool;
  if (number.is(Datum::Kind::Float) || kind == Type::Kind::Float) return DType::Float32;
  assume(number.is(Datum::Kind::Int) || number.to_size() || is_unsigned_scalar(number),
         "each scalar operand is a real number");
  return DType::Int64;
}

Sizes Call::sizes(std::size_t position) const {
  return known(sizes_in(Datum::list(items_of(arguments_[position]))),
               "a list of sizes holds only integers");
}

Sizes Call::sizes(std::size_t position, std::size_t count) const {
  Sizes list = sizes(position);
  if (list.size() == 1) list.resize(count, Size(list.front()));
  require(list.size() == count);
  return list;
}

std::int64_t Call::integer(std::size_t position) const {
  const Size value = size(position);
  assume(value.is_static(), "an argument that must be a plain integer is not dynamic");
  return value.value();
}

bool Call::flag(const Datum& datum) {
  assume(datum.is_none() || datum.is(Datum::Kind::Bool), "each flag is a literal bool");
  return !datum.is_none() && datum.as_bool();
}

DType Call::dtype_or(DType fallback) const {
  const Datum dtype = (*this)[Slot::DType];
  assume(dtype.is_none() || dtype.is(Datum::Kind::DType), "`dtype` is a dtype or None");
  return dtype.is_none() ? fallback : dtype.as_dtype();
}

MemoryFormat Call::format_or(MemoryFormat fallback) const {
  const Datum format = (*this)[Slot::MemoryFormat];
  assume(format.is_none() || format.is(Datum::Kind::MemoryFormat),
         "`memory_format` is a memory format or None");
  return format.is_none() ? fallback : format.as_format();
}

void Call::place_as_asked(Device fallback) {
  const Datum layout = (*this)[Slot::Layout];
  assume(layout.is_none() || layout == Datum::of(Layout::Strided), "the layout is strided");
  const Datum asked = (*this)[Slot::Device];
  Device device = fallback;
  if (!asked.is_none()) {
    assume(asked.is(Datum::Kind::Device) || asked.is(Datum::Kind::String),
           "`device` is a device or the name of one");
    device = asked.is(Datum::Kind::Device)
                 ? asked.as_device()
                 : known(Device::named(asked.text()), "`device` names a known kind of device");
    // Without an index, an accelerator is whichever one is current.
    assume(device.is_cpu() || device.index >= 0 || device == fallback,
           "an accelerator is named with its index");
  }
  device_ = device.is_cpu() ? Device() : device;
}

void Call::view(const Type& source, const Geometry& geometry) {
  if (op_.is(Trait::ViewCopy)) return contiguous(source.dtype, geometry.sizes);
  fresh(source.dtype, geometry);
}

void Call::fresh(DType dtype, Shape sizes, Shape strides, Size offset) {
  if (in_place()) return written(dtype, sizes);
  assume(sizes.size() <= kMaxRank, "the result has at most 64 dimensions");
  results_.push_back(types_.intern({.dtype = dtype,
                                    .device = device_.value_or(Device()),
                                    .sizes = sizes,
                                    .strides = strides,
                                    .offset = offset}));
}

void Call::fresh(DType dtype, const Geometry& geometry) {
  fresh(dtype, shape_of(geometry.sizes), shape_of(geometry.strides), geometry.offset);
}

void Call::contiguous(DType dtype, Shape sizes) {
  if (in_place()) return written(dtype, sizes);
  fresh(dtype, sizes, shape_of(contiguous_strides(sizes)));
}

void Call::like(const Type& model, DType dtype) {
  if (in_place()) return written(dtype, model.sizes);
  if (op_.is(Trait::ViewCopy)) return contiguous(dtype, model.sizes);
  const bool same =
      dtype == model.dtype && !model.requires_grad && device_.value_or(Device()) == model.device;
  if (same) return results_.push_back(&model);
  fresh(dtype, model.sizes, model.strides, model.offset);
}

void Call::written(DType dtype, Shape sizes) {
  const Type& self = type_of(arguments_[0]);
  require(dtype == self.dtype || category(dtype) <= category(self.dtype));
  require(device_.value_or(self.device) == self.device);
  if (sizes.data() != self.sizes.data()) require_same_shape(sizes, self.sizes);
  require(!repeats_elements(self));
  overwritten();
}

void Call::overwritten() {
  const Type& self = type_of(arguments_[0]);
  if (!self.requires_grad) return results_.push_back(&self);
  Type changed = self;
  changed.requires_grad = false;
  results_.push_back(types_.intern(changed));
}

}  // namespace reknit::engine::inferring
