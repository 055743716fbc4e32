#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/interpret/codegen.h"
#include "engine/match/code.h"

namespace reknit::engine {

/// Beyond so many for one rule, the rest is left to the matcher.
inline constexpr std::size_t kMostKeys = 128;

/// Where the index finds the value of a slot.
struct SlotPlace {
  dsl::Slot slot;
  std::uint64_t path;
  bool is_tensor = false;  // An equal size may have another producer, and still be that slot.
};

/// `asked` tells apart the routines that are applied at one path.
code::Test test_at(std::uint64_t path, code::Test::Kind kind, std::uint64_t key,
                   std::uint64_t asked = 0);

/// Turns conditions into tests of the index.
class TestMaker {
 public:
  /// Lists of tests, of which one passes whole. None is empty, unless it is the only one.
  using Ways = std::vector<std::vector<code::Test>>;

  explicit TestMaker(Codegen& codegen) : codegen_(codegen) {}

  /// How a condition can be proved of the values at some places.
  Ways ways_of(const dsl::Expr& condition, std::span<const SlotPlace> places);
  /// It leaves `right` untested if there would be more ways than `most`.
  static Ways both(Ways left, const Ways& right, std::size_t most);

 private:
  Ways comparison(const dsl::Expr& condition, std::span<const SlotPlace> places);
  std::optional<code::Test> probe_for(const dsl::Expr& asked, std::span<const SlotPlace> places,
                                      code::Test::Kind kind);

  Codegen& codegen_;
  std::map<std::pair<std::uint64_t, dsl::Slot>, code::Routine> routines_;
};

}  // namespace reknit::engine
