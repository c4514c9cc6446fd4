#include "hsa/signals.hpp"

#include <cfenv>
#include <thread>

namespace emulator {
namespace {

struct Signal {
  hsa_signal_value_t value;
  std::function<void()> ring;
  std::mutex mutex;
  std::condition_variable changed;

  void update(const auto& change) {
    const std::scoped_lock lock(mutex); // A waiter may destroy the signal as soon as it has seen the change.
    change(value);
    changed.notify_all();
  }
};

bool holds(hsa_signal_value_t value, hsa_signal_condition_t condition, hsa_signal_value_t other) {
  if (condition == HSA_SIGNAL_CONDITION_EQ || condition == HSA_SIGNAL_CONDITION_NE)
    return (value == other) == (condition == HSA_SIGNAL_CONDITION_EQ);
  return (value < other) == (condition == HSA_SIGNAL_CONDITION_LT);
}

Engine& handler_engine() {
  static Engine engine;
  return engine;
}

} // namespace

hsa_signal_t make_doorbell(std::function<void()> ring) {
  return handle_of<hsa_signal_t>(*new Signal{.value = 0, .ring = std::move(ring)});
}

void await_zero(std::span<const hsa_signal_t> signals) {
  for (const hsa_signal_t signal : signals)
    if (signal.handle != 0)
      hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
}

void complete(hsa_signal_t signal) {
  if (signal.handle != 0)
    hsa_signal_subtract_screlease(signal, 1);
}

Engine::Engine() {
  std::thread([this] {
    std::fesetenv(FE_DFL_ENV); // A thread starts with its parent's way of rounding.
    for (;;)
      take()();
  }).detach();
}

void Engine::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  posted_.notify_one();
}

std::function<void()> Engine::take() {
  std::unique_lock lock(mutex_);
  posted_.wait(lock, [this] { return !tasks_.empty(); });
  std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

} // namespace emulator

using namespace emulator;

/// As ROCm's does, it starts a thread that has no name of its own.
hsa_status_t hsa_init() {
  handler_engine();
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_signal_create(hsa_signal_value_t initial_value, std::uint32_t, const hsa_agent_t*,
                               hsa_signal_t* signal) {
  return answer<hsa_signal_t>(signal, handle_of<hsa_signal_t>(*new Signal{.value = initial_value}));
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t initial_value, std::uint32_t, const hsa_agent_t*, std::uint64_t,
                                   hsa_signal_t* signal) {
  return hsa_signal_create(initial_value, 0, nullptr, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  delete &behind<Signal>(signal);
  return HSA_STATUS_SUCCESS;
}

hsa_signal_value_t hsa_signal_load_scacquire(hsa_signal_t signal) {
  const std::scoped_lock lock(behind<Signal>(signal).mutex);
  return behind<Signal>(signal).value;
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  if (auto& stored = behind<Signal>(signal); stored.ring)
    stored.ring();
  else
    stored.update([&](hsa_signal_value_t& held) { held = value; });
}

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_signal_store_screlease(signal, value);
}

void hsa_signal_subtract_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  behind<Signal>(signal).update([&](hsa_signal_value_t& held) { held -= value; });
}

/// The time limit is only a hint, and a wait that spins would slow the emulated GPU down.
hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                             hsa_signal_value_t compare_value, std::uint64_t, hsa_wait_state_t) {
  auto& awaited = behind<Signal>(signal);
  std::unique_lock lock(awaited.mutex);
  awaited.changed.wait(lock, [&] { return holds(awaited.value, condition, compare_value); });
  return awaited.value;
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t cond, hsa_signal_value_t value,
                                          hsa_amd_signal_handler handler, void* arg) {
  handler_engine().post([=] {
    while (handler(hsa_signal_wait_scacquire(signal, cond, value, UINT64_MAX, HSA_WAIT_STATE_BLOCKED), arg)) {
    }
  });
  return HSA_STATUS_SUCCESS;
}
