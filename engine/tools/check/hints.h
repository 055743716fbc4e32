#pragma once

#include <algorithm>

#include "engine/eval/tensor.h"
#include "engine/graph/graph.h"

// A graph with dynamic sizes is evaluated where each symbol has its hint.

namespace reknit::engine::check {

inline std::int64_t at_hint(Size size) {
  return size.is_static() ? size.value() : hint(size).value_or(0);
}

inline Extents at_hints(std::span<const Size> sizes) {
  Extents extents(sizes.size());
  std::ranges::transform(sizes, extents.begin(), at_hint);
  return extents;
}

inline std::int64_t element_count(const Type& type) {
  std::int64_t count = 1;
  for (const Size size : type.sizes) count *= at_hint(size);
  return count;
}

inline bool is_empty_tensor(const Datum& value) {
  return value.is_tensor() && element_count(value.type()) == 0;
}

inline bool has_empty_tensor(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(Graph::kMain), [&](NodeId node) {
    return std::ranges::any_of(graph.results(node), is_empty_tensor);
  });
}

inline bool has_dynamic_input(const Graph& graph) {
  return std::ranges::any_of(graph.block(Graph::kMain).inputs,
                             [&](ValueId input) { return !graph.type(input).is_static(); });
}

}  // namespace reknit::engine::check
