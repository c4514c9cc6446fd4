// The thread on which a device's blocking work runs while the program goes on.
#pragma once

#include "core/failure.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace ferry::runtime {

/// Runs tasks in order, on a thread that starts with the first task. The caller serialises its use.
class Worker {
public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Blocks while the queue is full.
  void post(std::function<void()> task);

  /// Whether a task has been posted since the last `drain`.
  [[nodiscard]] bool has_posted() const { return has_posted_; }

  /// Waits for every task, and throws the first failure among them.
  void drain() {
    if (has_posted_)
      await_tasks();
  }

  /// Waits for every task, and leaves a failure for `drain`.
  void idle();

private:
  void await_tasks();
  void work();

  bool has_posted_ = false;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_; ///< A task stays at the front until it has finished.
  std::optional<Failure> failure_;
  bool stopping_ = false;
  std::thread thread_;
};

} // namespace ferry::runtime
