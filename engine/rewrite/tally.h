#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <string_view>

namespace reknit::engine {

/// What one rule or pass has done, for a profile.
struct Tally {
  using Clock = std::chrono::steady_clock;

  std::size_t attempts = 0;
  std::size_t firings = 0;
  std::map<std::string_view, std::size_t> declines;  // By reason.
  Clock::duration time{};
};

}  // namespace reknit::engine
