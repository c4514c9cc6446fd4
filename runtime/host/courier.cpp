#include "host/courier.hpp"

#include "host/signals.hpp"
#include "host/threads.hpp"
#include "memory/lazy_transfers.hpp"

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <chrono>
#include <string_view>

namespace ferry::runtime {
namespace {

using Clock = std::chrono::steady_clock;

/// A thread may send another only signals whose `si_code` is like `SI_QUEUE`. The true code travels in `si_errno`,
/// which Linux leaves unused, as an offset from this mark.
constexpr int resent_mark = 0x46520000;

/// Whether a signal stopped the frame at the end of a system call that the program may have made in order to get it:
/// one that waits, sends a signal or unblocks one.
bool has_asked_for_signal(_Unwind_Context* frame) {
  constexpr int rax = 0;
  const std::uintptr_t next = _Unwind_GetIP(frame);
  const std::uintptr_t function = _Unwind_GetRegionStart(frame);
  const std::string_view before(reinterpret_cast<const char*>(function), next - function);
  const auto ends_with_call = [&](int number) { // mov $number, %eax; syscall
    const std::array code{'\xb8', static_cast<char>(number), static_cast<char>(number >> 8), '\0', '\0', '\x0f',
                          '\x05'};
    return before.ends_with({code.data(), code.size()});
  };
  return function != 0 &&
         ((before.ends_with("\x0f\x05") && static_cast<long>(_Unwind_GetGR(frame, rax)) == -EINTR) ||
          std::ranges::any_of(std::array{SYS_kill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_sigprocmask},
                              ends_with_call));
}

/// Whether a signal has stopped this thread at a place that the program did not choose. Only there can the thread hold
/// a library's lock, and only there can the program not tell that the signal comes later.
bool is_stopped_by_surprise() {
  bool is_surprised = false;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* found) {
        int is_stopped = 0;
        _Unwind_GetIPInfo(frame, &is_stopped);
        if (is_stopped == 0 || has_asked_for_signal(frame))
          return _URC_NO_REASON;
        *static_cast<bool*>(found) = true;
        return _URC_NORMAL_STOP;
      },
      &is_surprised);
  return is_surprised;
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
  /// aside for ever. It is zero once the thread has stepped aside, or a fast timer would never let it go on.
  [[nodiscard]] Clock::duration patience() const {
    const pid_t thread = gettid();
    if (std::ranges::any_of(resends_, [&](const Resend& entry) { return entry.thread == thread; }))
      return {};
    return std::chrono::milliseconds(20) + (2 * latest_fetch_.load());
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

bool await_courier() {
  const Clock::duration patience = courier.patience();
  return courier.fetch([&](Clock::duration waited) { return waited >= patience && is_stopped_by_surprise(); });
}

void await_courier_after_crash() {
  courier.fetch([](Clock::duration waited) { return waited > std::chrono::seconds(15); });
}

void send_again(int signal, const siginfo_t* details) {
  while (!courier.send_later(signal, details))
    nap();
}

void restore_details(siginfo_t& details) {
  if (const long code = long{details.si_errno} - resent_mark; details.si_code == SI_QUEUE && std::abs(code) < 256) {
    details.si_code = static_cast<int>(code);
    details.si_errno = 0;
  }
}

} // namespace ferry::runtime
