#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "engine/graph/program.h"
#include "engine/support/function_ref.h"
#include "engine/tools/check/choices.h"
#include "engine/tools/check/value_pool.h"
#include "engine/types/strides.h"

namespace reknit::engine::check {

/// A call whose arguments are being made. They depend on each other, so each is made on demand.
struct Site {
  const Op& op;
  std::span<Datum> arguments;  // Unbound until they are made.
  FunctionRef<Datum(std::size_t)> demand;
  const Type* wish = nullptr;  // What the user of the result would like it to be.
  const Type* lead = nullptr;  // The first tensor that was made, which the others must suit.

  /// The argument with this name, made now if need be. None if the op has no such parameter.
  Datum operator[](std::string_view parameter) const {
    const std::optional<std::size_t> position = op.position_of(parameter);
    return position ? demand(*position) : Datum::none();
  }
  /// The tensor whose dimensions the arguments count.
  const Type* self() const { return arguments[0].is_tensor() ? &arguments[0].type() : lead; }
};

/// Makes up what a pattern leaves open, so that the call is likely to be valid. Inference has the
/// last word on that.
class ArgumentGenerator {
 public:
  ArgumentGenerator(Program& program, Choices& choices, const ValuePool& pool);

  // Tensors; see generate_tensors.cpp.

  /// A type that suits the tensor at `position`, or one more item of the list there.
  const Type* operand_type(const Site& site, std::size_t position);
  /// A new input of the program, of any type if `type` is null.
  Datum input(const Type* type);
  /// A new input, or None or a number where the op takes those.
  Datum operand(const Site& site, std::size_t position, const Type* type);

  // All else; see generate_settings.cpp.

  /// The length of a list: one of the `usual` ones, or another that a guard asks for.
  std::size_t list_length(std::initializer_list<std::size_t> usual, std::size_t common);
  /// An argument that holds no tensor. A list gets the given `length`, if there is one.
  Datum setting(const Site& site, std::size_t position, std::optional<std::size_t> length = {});
  Datum number() { return from(pool_.numbers); }

 private:
  using Integers = boost::container::small_vector<std::int64_t, 8>;

  template <class T>
  T from(const ValuePool::Values<T>& values) {
    return choices_.among(values.all, values.common);
  }
  std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>(
        choices_.pick(static_cast<std::size_t>(std::max<std::int64_t>(count, 1))));
  }

  std::int64_t any_size() {
    return few_sizes_.empty() ? from(pool_.sizes) : choices_.among(few_sizes_);
  }
  Sizes any_shape(std::optional<std::size_t> rank = {});
  Sizes broadcast_of(std::span<const Size> shape);
  Sizes operand_shape(const Site& site, std::size_t position);
  Sizes sibling_shape(const Site& site);
  Sizes convolution_shape(const Site& site, std::size_t position);
  std::optional<Sizes> signature_shape(const Site& site, std::size_t position);
  DType operand_dtype(const Site& site, std::size_t position);

  Datum integer(const Site& site, const Parameter& parameter);
  Integers integers(const Site& site, const Parameter& parameter,
                    std::optional<std::size_t> length);
  Integers plain_integers(const Parameter& parameter, std::size_t rank,
                          std::optional<std::size_t> length);
  Integers dimensions(std::size_t rank, std::size_t count);
  Integers reshaping(const Site& site, std::optional<std::size_t> length);
  Integers factors(std::int64_t product, std::size_t count);
  static Integers prime_factors(std::int64_t product);
  Integers shuffled(const Integers& values);
  Integers partition(std::int64_t total, std::size_t count);
  Integers expansion(std::span<const Size> shape, std::optional<std::size_t> length);
  std::optional<std::int64_t> window_setting(std::string_view name);
  Datum text(const Parameter& parameter);

  Program& program_;
  Choices& choices_;
  const ValuePool& pool_;
  DType dtype_;  // Of most tensors.
  Device device_;
  bool is_roomy_;
  /// If any, the only ones. Where sizes repeat, no change of type gives away a mistaken dimension.
  std::vector<std::int64_t> few_sizes_;
};

}  // namespace reknit::engine::check
