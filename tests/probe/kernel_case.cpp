#include "tests/probe/kernel_case.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <random>

#include <fmt/format.h>

#include "engine/ops/infer/inference.h"
#include "tests/probe/call_decoder.h"

namespace reknit::probe {
namespace {

using namespace engine;  // NOLINT(google-build-using-namespace)

Tensor seeded_tensor(const Type& type, std::size_t seed) {
  const Tensor shaped = Tensor::zeros(type);
  const auto count = static_cast<std::int64_t>(shaped.blob()->size()) / element_size(type.dtype);
  Tensor storage = Tensor::zeros(type.dtype, {count});
  std::minstd_rand random(seed + 1);
  const bool is_real = category(type.dtype) == Category::Floating;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto drawn = static_cast<std::int64_t>(random() % 4096);
    storage.set(i, is_real ? Datum::real((static_cast<double>(drawn) / 1000) - 2)
                           : Datum::integer(drawn % 8));
  }
  return {storage.blob(), type};
}

Tensor tensor_from(const Type& type, std::string_view hexadecimal) {
  std::vector<std::byte> bytes(hexadecimal.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::uint8_t byte = 0;
    std::from_chars(&hexadecimal[2 * i], &hexadecimal[2 * i] + 2, byte, 16);
    bytes[i] = std::byte{byte};
  }
  return {std::make_shared<OwnedBlob>(std::move(bytes)), type};
}

std::vector<const Type*> result_types(DecodedCall& call, Types& types) {
  std::vector<const Type*> results;
  if (!call.json().contains("results")) {
    if (infer(call.op(), call.arguments(), types, results) == Inference::Known) return results;
    return {types.scalar(Type::Kind::Int, 0)};  // The call can only fail.
  }
  for (const Json& json : call.json().at("results")) {
    const Datum result = call.decode(json);
    results.push_back(result.is_value() ? &result.type() : types.scalar(Type::Kind::Int, 0));
  }
  return results;
}

double epsilon_of(DType dtype) {
  switch (dtype) {
    case DType::BFloat16: return 0x1p-7;
    case DType::Float16: return 0x1p-10;
    case DType::Float32: return 0x1p-23;
    default: return 0x1p-52;
  }
}

bool is_near(const Datum& a, const Datum& b, double tolerance) {
  if (a == b || !a.is(Datum::Kind::Float) || !b.is(Datum::Kind::Float)) return a == b;
  if (std::isnan(a.as_float())) return std::isnan(b.as_float());
  return std::abs(a.as_float() - b.as_float()) < tolerance;
}

std::string contents_difference(const Contents& a, const Contents& b, double roundings) {
  const Tensor* x = std::get_if<Tensor>(&a);
  const Tensor* y = std::get_if<Tensor>(&b);
  if (x == nullptr || y == nullptr) {
    return x == y && is_near(std::get<Datum>(a), std::get<Datum>(b), 0) ? "" : "scalars differ";
  }
  if (x->dtype() != y->dtype() || x->sizes() != y->sizes()) return "types differ";
  if (x->strides() == y->strides() && std::ranges::equal(x->blob()->bytes(), y->blob()->bytes())) {
    return "";
  }
  double largest = 0;
  for (std::int64_t i = 0; i < x->numel(); ++i) {
    const double magnitude = std::abs(x->get(i).to_double());
    if (std::isfinite(magnitude)) largest = std::max(largest, magnitude);
  }
  for (std::int64_t i = 0; i < x->numel(); ++i) {
    if (is_near(x->get(i), y->get(i), roundings * epsilon_of(x->dtype()) * largest)) continue;
    return fmt::format("element {} is {} and {}", i, to_string(x->get(i)), to_string(y->get(i)));
  }
  return "";
}

}  // namespace

KernelCase::KernelCase(const std::string& line, Types& types) {
  DecodedCall call(line, types);
  // Both the decoder and a new graph number values from 0.
  for_each_leaf(call.arguments(), [&](const Datum& leaf) {
    if (!leaf.is_value()) return;
    graph.add_input(Graph::kMain, &leaf.type());
    const Json& json = call.source(leaf.id());
    region.given.push_back(
        {leaf.id(), json.contains("data")
                        ? tensor_from(leaf.type(), json.at("data").get<std::string>())
                        : seeded_tensor(leaf.type(), leaf.id().index())});
  });
  const NodeId node =
      graph.append(Graph::kMain, call.op(), call.arguments(), result_types(call, types));
  region.nodes.push_back(node);
  for (const Datum& result : graph.results(node)) region.wanted.push_back({result.id(), {}});
}

std::string difference(const Evaluation& a, const Evaluation& b, double roundings) {
  if (!std::ranges::equal(a.failures, b.failures, {}, &EvalFailure::reason, &EvalFailure::reason)) {
    return "failures differ";
  }
  for (std::size_t i = 0; i < a.values.size(); ++i) {
    const std::optional<Contents>& x = a.values[i];
    const std::optional<Contents>& y = b.values.at(i);
    if (x.has_value() != y.has_value()) return fmt::format("one result {} is missing", i);
    const std::string problem = x ? contents_difference(*x, *y, roundings) : "";
    if (!problem.empty()) return fmt::format("result {}: {}", i, problem);
  }
  return "";
}

}  // namespace reknit::probe
