#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ops/op.h"

// From the arguments that a call spells to one argument for each parameter, in one spelling.

namespace reknit::engine {

struct Placement {
  static constexpr int kOmitted = -1;

  /// For each parameter, its place among the call's arguments, positional ones first.
  std::vector<int> sources;
  /// Why the call does not fit, with the nearest name for an unknown keyword; empty if it fits.
  std::string problem;
};

/// Python's rules for passing arguments. With `open_ended`, parameters without a default may be
/// omitted too. `input` is accepted for `self`.
Placement place_arguments(const Op& op, std::size_t positional,
                          std::span<const std::string_view> keywords, bool open_ended = false);

/// One argument for each parameter, for a call that spells only its leading ones.
std::span<Datum> with_defaults(const Op& op, Arguments leading, Arena& arena);

/// The arguments of a call whose last ones have `keywords`, if they can be placed and `fits` holds.
std::optional<std::span<Datum>> bind_arguments(const Op& op, Arguments given,
                                               std::span<const std::string_view> keywords,
                                               Arena& arena);

/// Whether an archive could pass `argument` for this type. A number or a symbolic scalar fits a
/// Tensor, an integer fits a Float or a list of fixed length, and a string fits a Device.
bool fits(const SchemaType& type, const Datum& argument);

/// Whether `fits` holds for every argument, and no Tensor is a mere number unless the op allows it,
/// as arithmetic does.
bool fits(const Op& op, Arguments arguments);

/// Gives each argument its one spelling: dimensions and indices non-negative, slice bounds clamped,
/// -1 in a shape resolved, integers in Float slots converted, lists of fixed length filled. An
/// argument that is out of range, or whose spelling would be symbolic, stays as it is. Returns
/// whether one stayed for the second reason.
bool normalize(const Op& op, std::span<Datum> arguments, Arena& arena);

/// `normalize`, except that it does put in symbolic sizes. This is what rules see.
void resolve(const Op& op, std::span<Datum> arguments, Arena& arena);

/// The spelling that `resolve` gives a constant at this parameter in every call, if there is one.
/// The bounds of a slice are taken not to be clamped.
std::optional<Datum> fixed_spelling(const Parameter& parameter, const Datum& constant);
/// Whether a resolved argument is a bound that another might have been clamped to.
bool may_be_clamped(const Op& op, Arguments resolved, std::size_t position, Arena& arena);

/// The reverse of `resolve`, which spares a new call from computing sizes at run time: a symbolic
/// bound at the end of its dimension, or a lone symbolic size in a shape, gets its implicit
/// spelling where that is unambiguous for every size in range.
void make_implicit(const Op& op, std::span<Datum> arguments, Arena& arena);

/// Puts a call's `*rest` after its `leading` arguments, unless the op takes fewer or needs more.
bool put_rest(const Op& op, std::span<Datum> arguments, std::size_t leading, Arguments rest);

}  // namespace reknit::engine
