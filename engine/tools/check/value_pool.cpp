#include "engine/tools/check/value_pool.h"

#include <algorithm>
#include <limits>
#include <set>

#include "engine/ops/op_table.h"
#include "engine/support/spelling.h"
#include "engine/tools/check/guards.h"

namespace reknit::engine::check {
namespace {

constexpr std::int64_t kMostMentionedRank = 8;
constexpr std::int64_t kMostMentionedLength = 257;
constexpr std::int64_t kMostMentionedSize = 1 << 14;

template <class T>
void offer(ValuePool::Values<T>& values, const T& value) {
  if (std::ranges::count(values.all, value) == 0) values.all.push_back(value);
}

/// `value` has been offered.
template <class T>
void make_common(ValuePool::Values<T>& values, const T& value) {
  const auto rare = std::span(values.all).subspan(values.common);
  const auto found = std::ranges::find(rare, value);
  if (found == rare.end()) return;
  std::rotate(rare.begin(), found, found + 1);
  ++values.common;
}

/// The `favourites` that do not exceed `most`, and then all other numbers up to it.
ValuePool::Values<std::int64_t> up_to(std::int64_t most,
                                      std::initializer_list<std::int64_t> favourites) {
  ValuePool::Values<std::int64_t> values;
  for (const std::int64_t favourite : favourites) offer(values, std::min(favourite, most));
  values.common = values.all.size();
  for (std::int64_t value = 0; value <= most; ++value) offer(values, value);
  return values;
}

void offer_mentioned(ValuePool& pool, const Datum& constant) {
  if (constant.is_number()) offer(pool.numbers, constant);
  if (constant.is(Datum::Kind::Float)) {
    offer(pool.reals, constant);
  } else if (constant.is(Datum::Kind::Int)) {
    const std::int64_t value = constant.as_int();
    offer(pool.integers, constant);
    offer(pool.reals, Datum::real(constant.to_double()));
    if (value > 0 && value <= kMostMentionedSize) offer(pool.sizes, value);
  } else if (constant.is(Datum::Kind::Device)) {
    offer(pool.devices, constant.as_device());
  } else if (constant.is(Datum::Kind::String)) {
    pool.strings.push_back(constant);
    if (std::optional<Device> device = Device::named(constant.text())) {
      if (!device->is_cpu() && device->index < 0) device->index = 0;
      offer(pool.devices, *device);
    }
  }
}

/// Those that the guards name, and one or two of each kind.
std::vector<const Op*> ops_among(std::span<const Datum> constants) {
  std::vector<const Op*> ops;
  for (const Datum& constant : constants) {
    if (constant.is(Datum::Kind::Operator)) ops.push_back(&constant.as_op());
    if (const Op* op = constant.is(Datum::Kind::String) ? find_op(constant.text()) : nullptr)
      ops.push_back(op);
  }
  for (const std::string_view name :
       words_of("neg.default relu.default add.Tensor mul.Tensor sub.Tensor sigmoid.default "
                "clamp.default "
                "eq.Scalar where.self clone.default _to_copy.default view.default permute.default "
                "slice.Tensor select.int unsqueeze.default expand.default flip.default cat.default "
                "sum.dim_IntList amax.default cumsum.default softmax.int mm.default tril.default "
                "t.default"))
    ops.push_back(&builtin_op("aten." + std::string(name)));
  return ops;
}

/// A rule that cuts a long list at some length may go wrong only at the second cut.
std::vector<std::size_t> lengths_among(std::span<const Datum> constants) {
  constexpr std::int64_t kLongestUsual = 4;
  std::set<std::size_t> lengths;
  for (const Datum& constant : constants) {
    const std::int64_t length = constant.is(Datum::Kind::Int) ? constant.as_int() : 0;
    if (length <= kLongestUsual || length > kMostMentionedLength) continue;
    lengths.insert(static_cast<std::size_t>(length));
    if (2 * length <= kMostMentionedLength) lengths.insert(static_cast<std::size_t>(2 * length));
  }
  return {lengths.begin(), lengths.end()};
}

}  // namespace

ValuePool::ValuePool(const dsl::Rule& rule, const Bounds& bounds)
    : ranks(up_to(static_cast<std::int64_t>(bounds.max_rank), {1, 2, 3})),
      sizes(up_to(bounds.max_size, {2, 1, 3, 4, 6})),
      composite_sizes(up_to(bounds.max_size, {4, 6, 2, 8})),
      devices{{Device()}, 1} {
  using enum DType;
  dtypes = {
      {Float32, Int64, Float16, Float64, BFloat16, Int32, Bool, UInt8, Int8, Int16, Complex64}, 3};
  for (const int value : {1, 2, 0, 3, -1, -2, 4}) offer(integers, Datum::integer(value));
  integers.common = 4;
  for (const double value : {0.5, 0.0, 1.0, 0.1, 2.0, -1.5, -0.0, -1.0, 3.0, 1e-5}) {
    offer(reals, Datum::real(value));
  }
  reals.common = 4;
  numbers = {{Datum::integer(2), Datum::integer(1), Datum::integer(0), Datum::real(0.1),
              Datum::real(1), Datum::real(0), Datum::real(-0.0), Datum::integer(-1),
              Datum::boolean(true), Datum::boolean(false)},
             8};
  if (rule.decorators.is_exact()) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    for (const double value : {kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()}) {
      offer(reals, Datum::real(value));
    }
  }
  for (const auto* kind : {&integers, &reals}) {
    for (const Datum& number : kind->all) offer(numbers, number);
  }

  Mentions mentions = mentions_of(rule);
  for (const Datum& constant : mentions.constants) {
    offer_mentioned(*this, constant);
    // A formula may need several such numbers at once, which rare choices would never bring.
    if (constant.is(Datum::Kind::Float)) make_common(numbers, constant);
    const std::int64_t rank = constant.is(Datum::Kind::Int) ? constant.as_int() : 0;
    if (mentions.ranks && rank > 0 && rank <= kMostMentionedRank) offer(ranks, rank);
  }
  dsl::for_each_constraint(rule.pattern, [&](const dsl::Constraint& constraint) {
    const auto* list = constraint.as<dsl::ListOf>();
    wants_room |= list != nullptr && std::ranges::count(list->segments, dsl::Segment::Kind::Run,
                                                        &dsl::Segment::kind) != 0;
  });
  // The length of a run is also the difference of its bounds.
  if (mentions.lengths || wants_room) lengths = lengths_among(mentions.constants);
  tags = std::move(mentions.tags);
  wishes = std::move(mentions.wishes);
  reads_data = check::reads_data(rule);
  has_state = mentions.constness || reads_data;
  ops = ops_among(mentions.constants);
}

}  // namespace reknit::engine::check
