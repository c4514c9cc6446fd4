#include "host/courier.hpp"

#include "host/signal_frames.hpp"
#include "host/signals.hpp"
#include "host/threads.hpp"
#include "memory/lazy_transfers.hpp"

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>

namespace ferry::runtime {
namespace {

using Clock = std::chrono::steady_clock;

/// A thread may send another only signals whose `si_code` is like `SI_QUEUE`. The true code travels in `si_errno`,
/// which Linux leaves unused, as an offset from this mark.
constexpr int resent_mark = 0x46520000;

bool is_resent(const siginfo_t& details) {
  return details.si_code == SI_QUEUE && std::abs(long{details.si_errno} - resent_mark) < 256;
}

void nap() {
  constexpr timespec length{.tv_nsec = 100'000};
  nanosleep(&length, nullptr);
}

class Courier {
public:
  void start() {
    if (process_.load(std::memory_order_relaxed) != 0) [[likely]]
      return;
    std::call_once(started_, [this] {
      sem_init(&wanted_, 0, 0);
      start_service_thread("ferry/signals", [this] { serve(); }).detach();
      process_ = getpid();
    });
  }

  /// Asks for the results, and waits until they are back or `gives_up` says so, given the time that has passed. Returns
  /// whether they are back.
  bool fetch(const auto& gives_up) {
    if (process_ != getpid())
      return true;
    const std::uint64_t request = ++requests_;
    sem_post(&wanted_);
    for (const Clock::time_point start = Clock::now(); served_ < request; nap())
      if (gives_up(Clock::now() - start))
        return false;
    return true;
  }

  /// How long the calling thread's handler waits. That grows with the time that a fetch takes, or a handler could step
  /// aside for ever. It is zero once the thread has stepped aside, or a fast timer would never let it go on. Real-time
  /// signals wait longer, since later ones may overtake one that steps aside.
  [[nodiscard]] Clock::duration patience(const siginfo_t* details) const {
    const bool has_order = details != nullptr && details->si_signo >= SIGRTMIN;
    const pid_t thread = gettid();
    if (!(has_order && is_resent(*details)) &&
        std::ranges::any_of(resends_, [&](const Resend& entry) { return entry.thread == thread; }))
      return {};
    return std::chrono::milliseconds(has_order ? 3000 : 20) + (2 * latest_fetch_.load());
  }

  /// Returns false if there is no room. As in the system, a standard signal that is pending absorbs another.
  bool send_later(int signal, const siginfo_t* details) {
    const pid_t thread = gettid();
    const auto is_same = [&](const Resend& entry) { return entry.thread == thread && entry.signal == signal; };
    if (signal < SIGRTMIN && std::ranges::any_of(resends_, is_same))
      return true;
    for (Resend& entry : resends_)
      if (!entry.is_taken.exchange(true)) {
        entry.details = details != nullptr ? *details : siginfo_t{};
        if (!is_resent(entry.details))
          entry.details.si_errno = resent_mark + std::exchange(entry.details.si_code, SI_QUEUE);
        entry.signal = signal;
        entry.thread = thread;
        sem_post(&wanted_);
        return true;
      }
    return false;
  }

private:
  struct Resend {
    std::atomic<bool> is_taken = false;
    std::atomic<pid_t> thread = 0; ///< Zero until the entry is complete.
    std::atomic<int> signal = 0;
    siginfo_t details{};
  };

  [[noreturn]] void serve() {
    const InsideRuntime inside;
    for (;;) {
      sem_wait(&wanted_);
      if (const std::uint64_t request = requests_; request != served_) {
        const Clock::time_point start = Clock::now();
        insist([] { LazyTransfers::fetch_for_all_threads(); });
        latest_fetch_ = Clock::now() - start;
        served_ = request;
      }
      for (Resend& entry : resends_)
        if (const pid_t thread = entry.thread.exchange(0)) {
          const int signal = entry.signal;
          if (syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, signal, &entry.details) != 0) // The thread has ended.
            syscall(SYS_rt_sigqueueinfo, getpid(), signal, &entry.details);
          entry.is_taken = false;
        }
    }
  }

  std::once_flag started_;
  sem_t wanted_{};
  std::atomic<pid_t> process_ = 0; ///< A forked child has no courier.
  std::atomic<std::uint64_t> requests_ = 0, served_ = 0;
  std::atomic<Clock::duration> latest_fetch_;
  std::array<Resend, 64> resends_;
};

constinit Courier courier;

} // namespace

void start_courier() { courier.start(); }

bool await_courier(bool can_step_aside, const siginfo_t* details) {
  const Clock::duration patience = courier.patience(details);
  return courier.fetch(
      [&](Clock::duration waited) { return can_step_aside && waited >= patience && is_stopped_by_surprise(); });
}

void await_courier_after_crash() {
  courier.fetch([](Clock::duration waited) { return waited > std::chrono::seconds(15); });
}

void send_again(int signal, const siginfo_t* details) {
  while (!courier.send_later(signal, details))
    nap();
}

void restore_details(siginfo_t& details) {
  if (is_resent(details))
    details.si_code = std::exchange(details.si_errno, 0) - resent_mark;
}

} // namespace ferry::runtime
