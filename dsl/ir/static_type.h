#pragma once

#include <string>

#include "engine/ops/op.h"

namespace reknit::dsl {

/// The kinds of thing that an expression may turn out to be. A mistake is reported where no kind is
/// left; where several are, the rule finds out as it runs, and a misfit means no match.
struct StaticType {
  static constexpr unsigned kTensor = 1U << 0U;
  static constexpr unsigned kInt = 1U << 1U;
  static constexpr unsigned kFloat = 1U << 2U;
  static constexpr unsigned kBool = 1U << 3U;
  static constexpr unsigned kString = 1U << 4U;
  static constexpr unsigned kNone = 1U << 5U;
  static constexpr unsigned kDType = 1U << 6U;
  static constexpr unsigned kLayout = 1U << 7U;
  static constexpr unsigned kFormat = 1U << 8U;
  static constexpr unsigned kDevice = 1U << 9U;
  static constexpr unsigned kList = 1U << 10U;
  static constexpr unsigned kNode = 1U << 11U;
  static constexpr unsigned kOp = 1U << 12U;
  static constexpr unsigned kNumber = kInt | kFloat | kBool;
  static constexpr unsigned kValue = kTensor | kNumber;
  static constexpr unsigned kAny = (1U << 13U) - 1;
  /// Beside `kAny`, for what comes from the host: it may have any attribute and any key.
  static constexpr unsigned kObject = 1U << 13U;

  unsigned kinds = kAny;
  unsigned item_kinds = kAny;  // If it is a list.

  static constexpr StaticType list_of(unsigned item_kinds) { return {kList, item_kinds}; }

  static constexpr StaticType from_host() { return {kAny | kObject, kAny | kObject}; }

  bool may_be(unsigned some) const { return (kinds & some) != 0; }
  bool is(unsigned some) const { return (kinds & ~some) == 0; }
  StaticType item() const { return {item_kinds, kAny | (item_kinds & kObject)}; }
};

StaticType either(StaticType a, StaticType b);
StaticType both(StaticType a, StaticType b);
inline bool overlap(StaticType a, StaticType b) { return both(a, b).kinds != 0; }

StaticType static_type_of(const engine::Datum& constant);
/// What may be passed for one of the op's parameters.
StaticType type_of_argument(const engine::Op& op, std::size_t position);
StaticType type_of_result(const engine::Op& op);

/// "a tensor or a number"
std::string describe(StaticType type);

}  // namespace reknit::dsl
