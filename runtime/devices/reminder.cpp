#include "devices/reminder.hpp"

#include "host/threads.hpp"

#include <utility>

namespace ferry::runtime {

void Reminder::wake() {
  if (!has_thread_)
    start_service_thread("ferry/reminder", [this] { watch(); }).detach();
  has_thread_ = true;
  is_awake_ = true;
  is_awake_.notify_one();
}

void Reminder::watch() {
  constexpr std::chrono::microseconds nap(50); // Linux adds 50 more by default, to save on timers.
  constexpr int most_idle_naps = 100;
  std::uint64_t seen = 0;
  for (int idle_naps = 0;;) {
    is_awake_.wait(false);
    std::this_thread::sleep_for(nap);
    const std::uint64_t now = setting_.load(std::memory_order_relaxed);
    idle_naps = now == 0 ? idle_naps + 1 : 0;
    const bool is_due = now != 0 && std::exchange(seen, now) == now;
    if (!is_due && idle_naps < most_idle_naps)
      continue;
    // Whoever has the lock is using the device. Waiting for it would make that thread pay for a wake-up.
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock.owns_lock() || setting_ != now)
      continue;
    if (is_due)
      remind_();
    else
      is_awake_ = false;
    idle_naps = 0;
  }
}

} // namespace ferry::runtime
