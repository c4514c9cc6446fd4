#include "host/signals.hpp"

#include "core/process.hpp"
#include "core/thread_key.hpp"
#include "host/courier.hpp"
#include "host/signal_frames.hpp"
#include "memory/lazy_transfers.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <optional>

namespace ferry::runtime {

/// One thread's state, which its signal handlers share with it.
struct ThreadSignals {
  bool has_key;
  volatile std::sig_atomic_t is_inside, has_postponed;
  sigset_t postponed; ///< They are blocked and pending until the thread leaves the runtime.
  /// The details of a real-time signal, for which a token stands in the queue. The number is zero if there is none.
  siginfo_t oldest;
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

/// Has the system deliver a signal again when the thread leaves the runtime. It then runs as the program has asked:
/// with its mask, on its stack and in its turn.
void postpone(ThreadSignals& thread, int signal, const siginfo_t* details, ucontext_t& context) {
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, signal);
  pthread_sigmask(SIG_BLOCK, &own, nullptr); // `SA_NODEFER` leaves it open.
  sigaddset(&context.uc_sigmask, signal);
  sigaddset(&thread.postponed, signal);
  thread.has_postponed = 1;

  siginfo_t again{};
  again.si_code = SI_QUEUE;
  if (details != nullptr && signal >= SIGRTMIN && thread.oldest.si_signo == 0) {
    thread.oldest = *details;
    again.si_ptr = &thread.oldest;
  } else if (details != nullptr) {
    again = *details;
  }
  syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, &again);
}

/// A postponed signal joins the end of the thread's queue. So each one before its token passes its details on by one.
void keep_order(ThreadSignals& thread, siginfo_t& details) {
  if (thread.oldest.si_signo != details.si_signo)
    return;
  std::swap(details, thread.oldest);
  if (thread.oldest.si_code == SI_QUEUE && thread.oldest.si_ptr == &thread.oldest)
    thread.oldest.si_signo = 0;
}

ThreadSignals* signals_if_inside() {
  auto* thread = static_cast<ThreadSignals*>(signals_key().get());
  return thread != nullptr && thread->is_inside != 0 ? thread : nullptr;
}

/// The system resets a handler with `SA_RESETHAND` as it calls it. One that is put off has not had its turn.
void install_again_if_reset(Handler handler, int signal) {
  struct sigaction action{};
  if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL &&
      (action.sa_flags & SA_RESETHAND) != 0) {
    action.sa_handler = handler.function;
    install_handler(signal, &action, nullptr);
  }
}

/// Whether the context belongs to this signal, and not to another whose handler has called a function with that number.
bool is_being_handled(int signal, const ucontext_t& context) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return ((action.sa_flags & SA_NODEFER) != 0 || sigismember(&blocked, signal) == 1) &&
         sigismember(&context.uc_sigmask, signal) == 0;
}

/// Brings results back for a handler. Returns false if it must not run now, since the signal will come again.
bool make_way_for(Handler handler, int signal, siginfo_t* details, ucontext_t& context) {
  const Restored<int> error{errno};
  // One handler may call another, and the signal cannot be put off once the first has begun. The system has no use for
  // `uc_link`, so that shows it.
  if (std::exchange(context.uc_link, &context) == &context)
    return true;
  const bool can_come_again = is_being_handled(signal, context);
  details = handler.takes_details ? details : nullptr;

  auto* thread = static_cast<ThreadSignals*>(signals_key().get());
  const bool is_inside = thread != nullptr && thread->is_inside != 0;
  if (is_inside && can_come_again) {
    install_again_if_reset(handler, signal);
    postpone(*thread, signal, details, context);
    return false;
  }
  if (thread != nullptr && details != nullptr)
    keep_order(*thread, *details);
  if (!is_inside && !await_courier(can_come_again, details)) {
    install_again_if_reset(handler, signal);
    send_again(signal, details);
    return false;
  }
  if (details != nullptr)
    restore_details(*details);
  ++handlers_run;
  return true;
}

bool make_way_for(Handler handler, int signal, siginfo_t* details) {
  if (is_crash(signal)) {
    const Restored<int> error{errno};
    if (signals_if_inside() == nullptr)
      await_courier_after_crash();
    ++handlers_run;
    return true;
  }
  ucontext_t stand_in{}; // ThreadSanitizer calls handlers later, from ordinary code.
  ucontext_t* context = innermost_signal_context();
  return make_way_for(handler, signal, details, context != nullptr ? *context : stand_in);
}

void handle(Handler handler, int signal, siginfo_t* details, void* context) {
  if (make_way_for(handler, signal, details))
    handler(signal, details, context);
}

using ProgramsHandlers = HandlerSlots<handle>;

[[gnu::cold, gnu::noinline]] void release_postponed(ThreadSignals& thread) {
  thread.has_postponed = 0;
  const sigset_t postponed = std::exchange(thread.postponed, {});
  pthread_sigmask(SIG_UNBLOCK, &postponed, nullptr);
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
    release_postponed(thread_);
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
