#include "engine/cli/progress.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include <fmt/format.h>

#include "engine/cli/terminal.h"

namespace reknit::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPatience{500};
constexpr std::chrono::milliseconds kFrame{100};
constexpr int kBarWidth = 30;

std::string filling_bar(double fraction) {
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(fraction * kBarWidth), '=');
  return fmt::format("[{:<{}}] {:3.0f}%", filled, kBarWidth, 100 * fraction);
}

std::string bouncing_bar(std::int64_t frame) {
  constexpr std::string_view kShuttle = "<=>";
  constexpr auto kTravel = kBarWidth - std::ssize(kShuttle);
  const std::int64_t left = std::abs(((frame + kTravel) % (2 * kTravel)) - kTravel);
  return fmt::format("[{:{}}{}{:{}}]", "", left, kShuttle, "", kTravel - left);
}

void paint(const std::stop_token& stop, Clock::time_point start, const std::string& activity,
           const Progress::Gauge& gauge) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, stop, kFrame, [&] { return stop.stop_requested(); })) {
    const Clock::duration waited = Clock::now() - start;
    if (waited < kPatience) continue;
    set_status_line(fmt::format("{} {} {:.1f} s", activity,
                                gauge ? filling_bar(gauge()) : bouncing_bar(waited / kFrame),
                                std::chrono::duration<double>(waited).count()));
  }
  set_status_line("");
}

}  // namespace

Progress::Progress(bool quiet, std::string activity, Gauge gauge) {
  static const Clock::time_point kStart = Clock::now();  // One clock runs through all activities.
  if (!quiet && has_status_line())
    painter_ = std::jthread(paint, kStart, std::move(activity), std::move(gauge));
}

}  // namespace reknit::cli
