#include "engine/tools/lsp/worker.h"

namespace reknit::engine::lsp {

Worker::~Worker() {
  const std::scoped_lock lock(mutex_);
  queue_.clear();
  stopper_.request_stop();
}

void Worker::start(const std::string& key, Job job) {
  cancel(key);
  const std::scoped_lock lock(mutex_);
  queue_.emplace_back(key, std::move(job));
  wakeup_.notify_one();
}

void Worker::cancel(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(queue_, [&](const auto& entry) { return entry.first == key; });
  if (running_ == key) stopper_.request_stop();
}

void Worker::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wakeup_.wait(lock, stop, [&] { return !queue_.empty(); })) {
    const auto [key, job] = std::move(queue_.front());
    queue_.pop_front();
    running_ = key;
    stopper_ = {};
    const std::stop_token token = stopper_.get_token();
    lock.unlock();
    job(token);
    lock.lock();
  }
}

}  // namespace reknit::engine::lsp
