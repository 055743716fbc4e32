#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "engine/eval/evaluator.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/op_table.h"

namespace reknit::bench {

/// One operation on float32 weights, with a contiguous result. bench/fold.py has its twin.
class FoldWorkload {
 public:
  static constexpr std::array<std::string_view, 5> kNames{"transpose", "to_bfloat16", "times_row",
                                                          "cat", "product"};

  /// The weights are `side` by `side`, and those of the product a quarter as wide and high.
  FoldWorkload(std::string_view name, std::int64_t side) {
    using engine::Datum;
    if (name == "product") side /= 4;
    const Datum w = weight({side, side});
    if (name == "transpose") {
      call("aten.t.default", {w});
    } else if (name == "to_bfloat16") {
      const Datum no = Datum::boolean(false);
      call("aten.to.dtype", {w, Datum::of(engine::DType::BFloat16), no, no, Datum::none()});
    } else if (name == "times_row") {
      call("aten.mul.Tensor", {w, weight({side})});
    } else if (name == "cat") {
      const std::array parts{w, weight({side, side}), weight({side, side})};
      call("aten.cat.default", {Datum::list(parts), Datum::integer(0)});
    } else {
      call("aten.mm.default", {w, weight({side, side})});
    }
  }

  engine::Evaluation fold(engine::Evaluator& evaluator) const {
    return evaluator.evaluate(graph_, region_);
  }

 private:
  /// Multiples of 1/64 below 2, whose products add up exactly in any order.
  engine::Datum weight(const engine::Extents& sizes) {
    engine::Tensor tensor = engine::Tensor::zeros(engine::DType::Float32, sizes);
    auto* elements = reinterpret_cast<float*>(tensor.writable_bytes().data());
    const auto seed = static_cast<std::int64_t>(region_.given.size());
    for (std::int64_t i = 0, count = tensor.numel(); i < count; ++i) {
      elements[i] = static_cast<float>((((i * 7) + seed) % 251) - 125) / 64;
    }
    const std::vector<engine::Size> shape(sizes.begin(), sizes.end());
    const engine::Datum value =
        graph_.add_input(engine::Graph::kMain, types_.contiguous(tensor.dtype(), shape));
    region_.given.push_back({value.id(), std::move(tensor)});
    return value;
  }

  void call(std::string_view name, const std::vector<engine::Datum>& arguments) {
    const engine::Op& op = engine::builtin_op(name);
    std::vector<const engine::Type*> results;
    engine::infer(op, arguments, types_, results);
    const engine::NodeId node = graph_.append(engine::Graph::kMain, op, arguments, results);
    region_.nodes.push_back(node);
    region_.wanted.push_back({graph_.result(node).id(), {}});
  }

  engine::Types types_;
  engine::Graph graph_;
  engine::Region region_;
};

}  // namespace reknit::bench
