// The two events in a process's life that devices do not survive as usual: `fork` and `exit`.
#pragma once

#include <functional>

namespace ferry::runtime {

/// Runs `work` in `exit`, before the handlers of every library that has started so far. If it fails, so does the
/// process. From the first call on, a forked child is refused.
void run_before_exit(std::function<void()> work);

/// Prints the message, and ends the process without running more of it.
[[noreturn]] void die(const char* message);

/// Whether this is the child of a `fork` that came after a device started.
bool is_forked();
/// Fails if so. Call it before taking any lock.
void refuse_if_forked();

/// Whether `exit` has begun, after which nothing would collect a late fault.
bool is_exiting();

} // namespace ferry::runtime
