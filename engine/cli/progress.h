#pragma once

#include <functional>
#include <string>
#include <thread>

namespace reknit::cli {

/// A bar on standard error for as long as it lives. It appears only on a terminal, and only once
/// the command has kept its user waiting.
class Progress {
 public:
  /// How far the work is, from 0 to 1. It is called on another thread.
  using Gauge = std::function<double()>;

  /// `activity` is a word or two. Without a `gauge` the bar only shows that time passes.
  Progress(bool quiet, std::string activity, Gauge gauge = {});

 private:
  std::jthread painter_;
};

}  // namespace reknit::cli
