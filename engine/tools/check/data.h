#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/eval/evaluator.h"
#include "engine/graph/program.h"
#include "engine/tools/check/choices.h"

namespace reknit::engine::check {

using Inputs = std::vector<Region::Given>;

enum class Fill : std::uint8_t {
  Labels,    // 1, 2, 3, ... across all inputs, so that an element tells where it came from.
  Positive,  // Good for roots, variances and indices.
  Signed,
  Special,  // With NaN, infinities, zeros of both signs and the limits of the dtype.
  Tame,     // The same without the limits, and only in real inputs that are not constants.
};

/// Data for the inputs of a program, which must all be tensors. A complex one gets that of its
/// `view_as_real`.
Inputs fill_inputs(const Program& program, Fill fill, Random& random);

/// Gives the inputs that are state the data that the program holds for them.
void restore_state(const Program& program, Inputs& inputs);

/// Puts zeros in the place of NaN and the infinities.
void make_finite(Inputs& inputs);

/// For a constant of this type to lie in: `number` throughout, or else ordinary data.
std::shared_ptr<const Blob> filled_storage(const Type& type, const Datum& number, Random random);

/// Zeros for a tensor of this type to lie in.
std::shared_ptr<const Blob> zero_storage(const Type& type);

/// The same inputs with each float changed by a random fraction of itself, of at most `fraction`.
Inputs perturbed(const Inputs& inputs, double fraction, Random& random);

/// That of the real and the imaginary part. Any other dtype is its own.
DType part_dtype(DType dtype);

/// `view_as_real(z)` for a complex `z`, and otherwise `name` itself.
std::string name_of_data(const std::string& name, const Type& type);

/// Whether that many labels are all different in this dtype.
bool holds_labels(DType dtype, std::int64_t count);

/// The gap between 1 and the next number; 0 unless the dtype is floating.
double epsilon_of(DType dtype);

}  // namespace reknit::engine::check
