// Keeps the program's signal handlers off the threads that Ferry and its libraries start.
#pragma once

#include <csignal>
#include <initializer_list>

namespace ferry::runtime {

/// Blocks the calling thread's asynchronous signals for a scope. A new thread inherits its creator's mask, so put one
/// of these around anything that may start a thread, in a library too.
class BlockedSignals {
public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int synchronous : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
      sigdelset(&blocked, synchronous);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

private:
  sigset_t previous_{};
};

} // namespace ferry::runtime
