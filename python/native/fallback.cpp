#include "python/native/fallback.h"

#include "python/native/listing.h"
#include "python/native/storage.h"

namespace reknit::python {

using engine::Contents;
using engine::Tensor;

nb::object PythonEvaluator::lend(const Contents& contents) {
  const Tensor* tensor = std::get_if<Tensor>(&contents);
  if (tensor == nullptr) return literals().object(std::get<engine::Datum>(contents));
  const std::vector<engine::Size> sizes(tensor->sizes().begin(), tensor->sizes().end());
  const std::vector<engine::Size> strides(tensor->strides().begin(), tensor->strides().end());
  const engine::Type layout = {
      .dtype = tensor->dtype(), .sizes = sizes, .strides = strides, .offset = tensor->offset()};
  return nb::make_tuple(lend_storage(tensor->blob()), Torch::describe(layout));
}

std::optional<Contents> PythonEvaluator::borrow(nb::handle result) {
  if (!nb::isinstance<nb::tuple>(result)) {
    const std::optional<engine::Datum> literal = literals().literal(result, mirror_.program.text);
    if (!literal || !(literal->is_number() || literal->is_none())) return std::nullopt;
    return *literal;
  }
  const nb::object tensor = result[1];
  const engine::Type& layout = *mirror_.torch.type_of(tensor);
  if (!layout.is_tensor() || !engine::is_ordinary(layout.dtype)) return std::nullopt;
  return Tensor(nb::cast<Storage>(result[0]).blob, layout);
}

std::optional<std::vector<Contents>> PythonEvaluator::evaluate(const engine::Graph& graph,
                                                               engine::NodeId node,
                                                               std::span<const Contents> operands) {
  const nb::gil_scoped_acquire lock;
  const nb::dict by_index;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    by_index[nb::int_(graph.operands(node)[i].value().id().index())] = lend(operands[i]);
  }
  const nb::object answer = host_.attr("evaluate")(list_call(mirror_, node), by_index);
  if (answer.is_none()) return std::nullopt;
  std::vector<Contents> results;
  for (const nb::handle result : answer) {
    std::optional<Contents> contents = borrow(result);
    if (!contents) return std::nullopt;
    results.push_back(std::move(*contents));
  }
  return results;
}

}  // namespace reknit::python
