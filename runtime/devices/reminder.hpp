// A thread that sends held launches on their way if the program does not come back to them.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

namespace ferry::runtime {

/// Calls a function under a lock once it has been set, and neither set again nor cleared for 0.1 to 0.2 ms. Its methods
/// need that lock. It must never be destroyed once it has been set.
class Reminder {
public:
  Reminder(std::mutex& lock, std::function<void()> remind) : lock_(lock), remind_(std::move(remind)) {}

  /// This makes a system call only after a long pause.
  void set() {
    setting_.store(++settings_, std::memory_order_relaxed);
    if (!is_awake_.load(std::memory_order_relaxed)) [[unlikely]]
      wake();
  }
  void clear() { setting_.store(0, std::memory_order_relaxed); }

private:
  void wake();
  [[noreturn]] void watch();

  std::mutex& lock_;
  std::function<void()> remind_;
  std::uint64_t settings_ = 0;
  std::atomic<std::uint64_t> setting_ = 0; ///< The number of the latest, or zero if it has been cleared.
  std::atomic<bool> is_awake_ = false;     ///< It changes only under the lock.
  bool has_thread_ = false;
};

} // namespace ferry::runtime
