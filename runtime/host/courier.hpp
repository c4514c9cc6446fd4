// The thread that brings results back for signal handlers.
//
// It, or a driver's thread that works for it, may need a lock that the stopped thread holds: freeing memory needs the
// lock that `malloc` took. No one can tell that from a slow copy. So a handler that has waited for long steps aside:
// its thread goes on, and gets the signal again when the results are back. To the program, the signal came later.
#pragma once

#include <csignal>

namespace ferry::runtime {

/// Starts the thread, unless it runs already.
void start_courier();

// Handlers call the rest. `details` is null for one that takes none.

/// Waits until every thread's results are back. Returns false if the handler must step aside, and call `send_again`.
bool await_courier(bool can_step_aside, const siginfo_t* details);

/// Waits likewise after a crash, which cannot come later. It gives up in the end, since the lock is never released.
void await_courier_after_crash();

/// Has the courier send the calling thread a signal, once it has caught up.
void send_again(int signal, const siginfo_t* details);

/// Gives a signal that the courier has sent again the details with which it first came.
void restore_details(siginfo_t& details);

} // namespace ferry::runtime
