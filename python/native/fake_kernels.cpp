#include "python/native/fake_kernels.h"

#include <nanobind/stl/string.h>

#include "engine/ops/infer/doubts.h"
#include "python/native/listing.h"

namespace reknit::python {

using namespace engine;  // NOLINT(google-build-using-namespace)

Inference PythonFakeKernels::infer(const Op& op, Arguments arguments,
                                   std::vector<const Type*>& results, std::string& cause) {
  const nb::gil_scoped_acquire lock;
  Types& types = mirror_.program.types;
  Arena arena;
  nb::list examples;
  const Arguments numbered = map_leaves(arguments, arena, [&](const Datum& leaf) {
    if (!leaf.is_value() && !leaf.is(Datum::Kind::Symbolic)) return leaf;
    const Type* type =
        leaf.is_value() ? &leaf.type() : types.scalar(Type::Kind::Int, leaf.to_size().value_or(0));
    examples.append(host_.attr("example")(Torch::describe(as_recorded(*type, types))));
    return Datum::value(ValueId(examples.size() - 1), type);
  });
  const nb::tuple spelled =
      spell_call(op, numbered, nb::borrow<nb::callable>(examples.attr("__getitem__")));
  const nb::object answer = host_.attr("infer")(op.target, spelled[0], spelled[1]);
  cause = nb::cast<std::string>(answer.attr("cause"));
  if (!cause.empty())
    return nb::cast<bool>(answer.attr("is_invalid")) ? Inference::Invalid : Inference::Unknown;

  const nb::object given = answer.attr("results");
  for (const nb::handle result : given) results.push_back(mirror_.torch.type_of(result));
  if (std::ranges::count(results, Type::Kind::Opaque, &Type::kind) == 0 &&
      (op.returns_list() || results.size() == op.returns.size()))
    return Inference::Known;
  cause = "its fake kernel gives something other than plain tensors and numbers";
  return Inference::Unknown;
}

}  // namespace reknit::python
