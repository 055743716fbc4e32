#include "engine/pipeline/host_functions.h"

#include <span>

#include <fmt/format.h>

#include "engine/ops/op.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

using Handle = std::shared_ptr<const void>;

class HeldObject final : public Object {
 public:
  explicit HeldObject(Handle handle) : handle_(std::move(handle)) {}

  const Handle& handle() const { return handle_; }
  std::string describe() const override { return "an object"; }
  bool equals(const Object& other) const override {
    const auto* held = dynamic_cast<const HeldObject*>(&other);
    return held != nullptr && held->handle_ == handle_;
  }

 private:
  Handle handle_;
};

HostValue host_value_of(const Datum& datum) {
  using enum Datum::Kind;
  switch (datum.kind()) {
    case None: return {};
    case Bool: return datum.as_bool();
    case Int: return datum.as_int();
    case Float: return datum.as_float();
    case String:
    case Opaque: return std::string(datum.text());
    case DType: return DTypeName{name_of(datum.as_dtype())};
    case Device: return name_of(datum.as_device());
    case List: {
      std::vector<HostValue> items(datum.items().size());
      std::ranges::transform(datum.items(), items.begin(), host_value_of);
      return items;
    }
    default: break;
  }
  const auto* held =
      datum.is(Object) ? dynamic_cast<const HeldObject*>(&datum.as_object()) : nullptr;
  return held != nullptr ? HostValue(held->handle()) : HostValue(to_string(datum));
}

class EmbeddersFunction final : public Object {
 public:
  EmbeddersFunction(std::string name, HostFunction function)
      : name_(std::move(name)), function_(std::move(function)) {}

  std::string describe() const override { return "the function " + name_; }

  Datum call(Arguments arguments, Heap heap) const override {
    const HostValue list = host_value_of(Datum::list(arguments));
    return datum_of(function_(std::get<std::vector<HostValue>>(list)), heap);
  }

 private:
  Datum datum_of(const HostValue& value, Heap heap) const {
    if (const auto* flag = std::get_if<bool>(&value)) return Datum::boolean(*flag);
    if (const auto* number = std::get_if<std::int64_t>(&value)) return Datum::integer(*number);
    if (const auto* number = std::get_if<double>(&value)) return Datum::real(*number);
    if (const auto* text = std::get_if<std::string>(&value))
      return Datum::string(heap.arena.copy(std::string_view(*text)));
    if (const auto* handle = std::get_if<Handle>(&value))
      return heap.keep(std::make_shared<HeldObject>(*handle));
    if (const auto* dtype = std::get_if<DTypeName>(&value)) {
      if (const std::optional<DType> known = dtype_named(dtype->name)) return Datum::of(*known);
      throw Error(
          fmt::format("the function `{}` gives `{}`, which is no dtype", name_, dtype->name));
    }
    const auto* list = std::get_if<std::vector<HostValue>>(&value);
    if (list == nullptr) return Datum::none();
    const std::span<Datum> items = heap.arena.allocate<Datum>(list->size());
    std::ranges::transform(*list, items.begin(),
                           [&](const HostValue& item) { return datum_of(item, heap); });
    return Datum::list(items);
  }

  std::string name_;
  HostFunction function_;
};

}  // namespace

std::shared_ptr<const Object> as_object(std::string name, HostFunction function) {
  return std::make_shared<EmbeddersFunction>(std::move(name), std::move(function));
}

}  // namespace reknit::engine
