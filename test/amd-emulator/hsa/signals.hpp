// HSA's signals: numbers that one thread changes and another waits for.
#pragma once

#include "hsa/api.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <span>

namespace emulator {

/// Makes a signal whose stores call `ring` in the storing thread, as a queue's doorbell does.
hsa_signal_t make_doorbell(std::function<void()> ring);

/// Waits until each signal is zero. Null signals are left out.
void await_zero(std::span<const hsa_signal_t> signals);
/// Tells whoever waits for a packet or a copy that it has finished. The signal may be null.
void complete(hsa_signal_t signal);

/// Runs tasks in order on a thread of its own. The thread never ends, so an engine must never be destroyed.
class Engine {
public:
  Engine();
  void post(std::function<void()> task);

private:
  std::function<void()> take();

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;
};

} // namespace emulator
