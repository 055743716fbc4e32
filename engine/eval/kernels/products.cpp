#include <cmath>
#include <limits>

#include "engine/eval/kernels/kernels.h"

// Matrix products, and the layers that consist of them. Halves are rounded once, at the end.

namespace reknit::engine::eval {
namespace {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

/// A vector on the left is a row, and on the right a column.
Array product_with_vectors(const Array& a, const Array& b) {
  require(a.dtype == b.dtype, "the operands have different dtypes");
  require(a.dtype != DType::Bool, "it does not take bool");
  Array product = matmul(a.rank() == 1 ? a.unsqueezed(0) : a, b.rank() == 1 ? b.unsqueezed(1) : b);
  if (a.rank() == 1) product = product.selected(-2, 0);
  return b.rank() == 1 ? product.selected(-1, 0) : product;
}

void plain_product(Call& call) {
  call.give(product_with_vectors(call.self(), call.array(call.arguments()[1])));
}

/// `addmm` and `baddbmm`
void product_plus(Call& call) {
  Array sum =
      product_with_vectors(call.array(call.arguments()[1]), call.array(call.arguments()[2]));
  if (call.real("alpha") != 1) sum = sum * call.scalar("alpha", sum.dtype);
  // A zero beta hides NaN in the addend.
  if (call.real("beta") != 0) {
    map_into(sum, Function::AddProduct, sum.dtype, sum, call.self(),
             call.scalar("beta", sum.dtype));
  }
  call.give(std::move(sum));
}

void linear(Call& call) {
  const Array weight = call.array("weight");
  Array sum = product_with_vectors(call.self(), weight.rank() == 1 ? weight : weight.transposed());
  if (call.has("bias")) map_into(sum, Function::Add, sum.dtype, sum, call.array("bias"));
  call.give(std::move(sum));
}

/// Repeats each head of keys or values for the query heads that share it.
Array for_each_head(const Array& shared, std::int64_t heads) {
  require(shared.size(-3) > 0 && heads % shared.size(-3) == 0, "the heads do not divide");
  Extents sizes = shared.sizes;
  sizes[shared.axis(-3)] = heads;
  return reshaped(shared.unsqueezed(-3).pinned(-3, {heads / shared.size(-3)}), sizes);
}

void attention(Call& call) {
  const Array query = widened_real(call.self());
  Array key = call.array("key");
  Array value = call.array("value");
  if (call.flag("enable_gqa")) {
    key = for_each_head(key, query.size(-3));
    value = for_each_head(value, query.size(-3));
  }
  const auto width = static_cast<double>(std::max<std::int64_t>(query.size(-1), 1));
  Array scores = matmul(query, key.transposed()) * call.real("scale", 1 / std::sqrt(width));
  if (call.flag("is_causal")) {
    support_only(!call.has("attn_mask"), "PyTorch's kernels differ on a causal call with a mask");
    const Array seen = lower_triangle(call.machine(), scores.size(-2), scores.size(-1), 0);
    scores = scores + where(seen, 0.0, kMinusInfinity);
  } else if (call.has("attn_mask")) {
    const Array mask = call.array("attn_mask");
    scores = scores + (mask.dtype == DType::Bool ? where(mask, 0.0, kMinusInfinity) : mask);
  }
  // A query that sees no key gives zeros.
  const Array is_blind =
      equals(reduce(Function::Max, scores, only_dim(scores, -1)), kMinusInfinity);
  call.give(matmul(where(is_blind, 0, softmax(scores, -1)), value));
}

constexpr std::array kProducts = std::to_array<Kernel>({
    {"mm bmm matmul mv dot", plain_product},
    {"addmm baddbmm", product_plus},
    {"linear", linear},
    {"scaled_dot_product_attention", attention},
});

}  // namespace

std::span<const Kernel> product_kernels() { return kProducts; }

}  // namespace reknit::engine::eval
