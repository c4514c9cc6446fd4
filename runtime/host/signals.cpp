#include "host/signals.hpp"

#include "core/process.hpp"
#include "core/thread_key.hpp"
#include "host/courier.hpp"
#include "memory/lazy_transfers.hpp"

#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstring>
#include <optional>

namespace ferry::runtime {

/// One thread's state, which its signal handlers share with it.
struct ThreadSignals {
  struct Postponed {
    int signal; ///< Zero if the entry is free.
    Handler handler;
    siginfo_t details;
  };

  bool has_key;
  volatile std::sig_atomic_t is_inside, has_postponed;
  std::array<Postponed, 8> postponed;
};

namespace {

constinit std::atomic<std::uint64_t> handlers_run = 0;

constinit thread_local ThreadSignals own_signals{};

/// A handler finds `own_signals` through this key, since a thread's first use of the variable may call `malloc`.
const ThreadKey& signals_key() {
  static const ThreadKey key;
  return key;
}

/// A crash cannot be postponed: returning from its handler would repeat the fault, or end the process.
bool is_crash(int signal) {
  return std::ranges::count(std::array{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT}, signal) != 0;
}

/// Returns false if there is no room. As in the system, a standard signal that is pending absorbs another.
bool postpone(ThreadSignals& thread, Handler handler, int signal, const siginfo_t* details) {
  for (ThreadSignals::Postponed& entry : thread.postponed) {
    int found = 0;
    if (std::atomic_ref(entry.signal).compare_exchange_strong(found, signal)) {
      entry.handler = handler;
      if (handler.takes_details)
        entry.details = *details;
      return thread.has_postponed = 1, true;
    }
    if (found == signal && signal < SIGRTMIN)
      return true;
  }
  return false;
}

ThreadSignals* signals_if_inside() {
  auto* thread = static_cast<ThreadSignals*>(signals_key().get());
  return thread != nullptr && thread->is_inside != 0 ? thread : nullptr;
}

/// The system resets a handler with `SA_RESETHAND` as it calls it. One that steps aside has not had its turn.
void install_again_if_reset(Handler handler, int signal) {
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL &&
      (action.sa_flags & SA_RESETHAND) != 0) {
    action.sa_handler = handler.function;
    install_handler(signal, &action, nullptr);
  }
}

/// Brings results back for a handler. Returns false if the handler will be called again later instead.
bool make_way_for(Handler handler, int signal, siginfo_t* details) {
  const Restored<int> error{errno};
  if (handler.takes_details)
    restore_details(*details);
  if (ThreadSignals* thread = signals_if_inside()) {
    if (!is_crash(signal) && postpone(*thread, handler, signal, details))
      return false;
  } else if (is_crash(signal)) {
    await_courier_after_crash();
  } else if (!await_courier()) {
    install_again_if_reset(handler, signal);
    send_again(signal, handler.takes_details ? details : nullptr);
    return false;
  }
  ++handlers_run;
  return true;
}

void handle(Handler handler, int signal, siginfo_t* details, void* context) {
  if (make_way_for(handler, signal, details))
    handler(signal, details, context);
}

/// Whether the code is `mov $SYS_rt_sigreturn, %rax; syscall`, to which the system has a handler return.
bool ends_a_handler(const void* code) {
  return std::strncmp(static_cast<const char*>(code), "\x48\xc7\xc0\x0f", 4) == 0 &&
         std::memcmp(static_cast<const char*>(code) + 4, "\0\0\0\x0f\x05", 5) == 0;
}

using ProgramsHandlers = HandlerSlots<handle>;

[[gnu::cold, gnu::noinline]] void run_postponed(ThreadSignals& thread) {
  thread.has_postponed = 0;
  for (ThreadSignals::Postponed& entry : thread.postponed) {
    if (entry.signal == 0)
      continue;
    struct sigaction action{};
    sigaction(entry.signal, nullptr, &action);
    sigaddset(&action.sa_mask, entry.signal);
    ucontext_t context;
    getcontext(&context);
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, nullptr);
    ThreadSignals::Postponed taken = entry;
    entry.signal = 0;
    handle(taken.handler, taken.signal, &taken.details, &context);
    pthread_sigmask(SIG_SETMASK, &context.uc_sigmask, nullptr);
  }
}

} // namespace

InsideRuntime::InsideRuntime() : thread_(own_signals), is_nested_(thread_.is_inside != 0) {
  if (!std::exchange(thread_.has_key, true)) [[unlikely]]
    signals_key().set(&thread_);
  thread_.is_inside = 1;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

InsideRuntime::~InsideRuntime() {
  if (is_nested_)
    return;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  thread_.is_inside = 0;
  if (thread_.has_postponed != 0) [[unlikely]]
    run_postponed(thread_);
}

int install_handler(int signal, const struct sigaction* action, struct sigaction* previous) {
  std::optional<struct sigaction> wrapped;
  if (action != nullptr && Handler::of(*action).is_function()) {
    signals_key(); // Make the key now, since a handler could not do that safely.
    wrapped = *action;
    wrapped->sa_handler = ProgramsHandlers::around(Handler::of(*action));
    if (wrapped->sa_handler == nullptr)
      die("ferry: the program has installed more than 64 different signal handlers");
  }
  const int result = sigaction(signal, wrapped ? &*wrapped : action, previous);
  if (result == 0 && previous != nullptr)
    if (const Handler* inner = ProgramsHandlers::inner_of(previous->sa_handler))
      previous->sa_handler = inner->function;
  return result;
}

bool enter_possible_handler(Handler function, int signal, siginfo_t* details, const void* return_address) {
  if (signal <= 0 || signal >= NSIG)
    return false;
  // The function may also be called in the ordinary way. Such a call comes from outside the runtime, and after a sync.
  const bool is_handler =
      ends_a_handler(return_address) || signals_if_inside() != nullptr || LazyTransfers::if_pending() != nullptr;
  return is_handler && !make_way_for(function, signal, details);
}

bool prepare_for_handlers() {
  start_courier();
  thread_local std::uint64_t seen = 0;
  const std::uint64_t now = handlers_run.load(std::memory_order_relaxed);
  return now != 0 && std::exchange(seen, now) != now;
}

} // namespace ferry::runtime
