#include "python/native/objects.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

namespace reknit::python {
namespace {

using engine::Datum;

/// Metadata may hold itself.
constexpr int kDeepestList = 16;

nb::object tags_module(const char* name) { return nb::module_::import_("reknit._tags").attr(name); }

class PythonObject final : public engine::Object {
 public:
  explicit PythonObject(nb::handle object) : object_(nb::borrow(object)) {}
  ~PythonObject() override {
    const nb::gil_scoped_acquire lock;
    object_.reset();
  }

  nb::handle get() const { return object_; }

  std::string describe() const override {
    const nb::gil_scoped_acquire lock;
    return nb::cast<std::string>(object_.type().attr("__name__"));
  }

  bool equals(const Object& other) const override {
    const auto* same = dynamic_cast<const PythonObject*>(&other);
    if (same == nullptr || same->object_.is(object_)) return same != nullptr;
    const nb::gil_scoped_acquire lock;
    return nb::cast<bool>(tags_module("are_equal")(object_, same->object_));
  }

  bool is_true() const override {
    const nb::gil_scoped_acquire lock;
    return nb::cast<bool>(nb::bool_(object_));
  }

  Datum attribute(std::string_view name, Heap heap) const override {
    return answer(heap, [&] { return nb::getattr(object_, nb::cast(name)); });
  }

  Datum item(const Datum& key, Heap heap) const override {
    return answer(heap, [&] { return tags_module("item_of")(object_, to_python(key)); });
  }

  Datum items(Heap heap) const override {
    return answer(heap, [&] { return tags_module("items_of")(object_); });
  }

  /// What it raises reaches the caller of the run.
  Datum call(engine::Arguments arguments, Heap heap) const override {
    const nb::gil_scoped_acquire lock;
    return from_python(object_(*to_python(Datum::list(arguments))), heap);
  }

 private:
  template <class Ask>
  static Datum answer(Heap heap, const Ask& ask) {
    const nb::gil_scoped_acquire lock;
    try {
      return from_python(ask(), heap);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_AttributeError) && !error.matches(PyExc_LookupError) &&
          !error.matches(PyExc_TypeError))
        throw;
      return Datum::unbound();
    }
  }

  nb::object object_;
};

Datum nested_from_python(nb::handle object, engine::Object::Heap heap, int depth) {
  if (const std::optional<Datum> literal = literals().literal(object, heap.arena)) return *literal;
  // A named tuple keeps its names.
  const bool is_list = PyList_Check(object.ptr()) ||
                       (PyTuple_Check(object.ptr()) && !nb::hasattr(object, "_fields"));
  if (is_list && depth < kDeepestList) {
    std::vector<Datum> items;
    for (const nb::handle item : object) items.push_back(nested_from_python(item, heap, depth + 1));
    return Datum::list(heap.arena.copy<Datum>(items));
  }
  if (PyNumber_Check(object.ptr()) != 0) {
    const nb::object plain = tags_module("plain_number")(object);
    if (const std::optional<Datum> number = literals().literal(plain, heap.arena)) return *number;
  }
  return heap.keep(wrap(object));
}

}  // namespace

Datum from_python(nb::handle object, engine::Object::Heap heap) {
  return nested_from_python(object, heap, 0);
}

nb::object to_python(const Datum& datum) {
  if (datum.is(Datum::Kind::Object)) {
    const auto* own = dynamic_cast<const PythonObject*>(&datum.as_object());
    return own != nullptr ? nb::borrow(own->get()) : nb::cast(datum.as_object().describe());
  }
  if (!datum.is_list()) return literals().object(datum);
  nb::list items;
  for (const Datum& item : datum.items()) items.append(to_python(item));
  return items;
}

std::shared_ptr<const engine::Object> wrap(nb::handle object) {
  return std::make_shared<PythonObject>(object);
}

}  // namespace reknit::python
