// Brings back what lazy launches have written before one of the program's signal handlers runs.
//
// That takes locks and memory, so it cannot be done in the handler's own thread, which may have been stopped anywhere.
// The courier does it. If the signal stopped a thread inside the runtime, the signal is postponed until the
// thread leaves it.
#pragma once

#include "host/handler_slots.hpp"

#include <cerrno>
#include <mutex>

namespace ferry::runtime {

struct ThreadSignals;

/// Restores a variable at the end of a scope.
template <class T> struct Restored {
  T& variable;
  T value = variable;
  ~Restored() { variable = value; }
};

/// Marks the calling thread as inside the runtime, and keeps what libraries hold for it between two calls. At its end,
/// the outermost of these scopes lets the postponed signals in.
class InsideRuntime {
public:
  InsideRuntime();
  InsideRuntime(const InsideRuntime&) = delete;
  InsideRuntime& operator=(const InsideRuntime&) = delete;
  ~InsideRuntime();

  /// Whether the runtime has called the program's code, such as its `operator new`, and that has called the runtime.
  [[nodiscard]] bool is_nested() const { return is_nested_; }

private:
  ThreadSignals& thread_;
  bool is_nested_;
  Restored<int> errno_{errno};
  // `std::call_once` passes its function to `pthread_once` in these. A sync comes in between, and libomptarget's own
  // use of `call_once` would clear them.
  Restored<void*> once_callable_{std::__once_callable};
  Restored<void (*)()> once_call_{std::__once_call};
};

/// Does what `sigaction` does, but wraps the handler so that results come back before it runs.
int install_handler(int signal, const struct sigaction* action, struct sigaction* previous);

/// See `ferry_v1_enter_handler`.
bool enter_possible_handler(Handler function, int signal, siginfo_t* details, const void* return_address);

/// Call this before each lazy launch. Returns whether a handler may have written to arrays since the thread last asked.
bool prepare_for_handlers();

} // namespace ferry::runtime
