#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

namespace reknit::engine::lsp {

/// Runs jobs one after another, on a thread of its own.
class Worker {
 public:
  using Job = std::function<void(const std::stop_token&)>;

  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Waits for the job that is running to see that it must stop.
  ~Worker();

  /// It takes the place of an earlier job with this key.
  void start(const std::string& key, Job job);
  void cancel(const std::string& key);

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any wakeup_;
  std::deque<std::pair<std::string, Job>> queue_;
  std::string running_;
  std::stop_source stopper_;
  std::jthread thread_{[this](const std::stop_token& stop) { work(stop); }};
};

}  // namespace reknit::engine::lsp
