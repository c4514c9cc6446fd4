// What the runtime does about `fork` and `exit`. Devices do not survive a fork, and shut down during an exit.
#pragma once

#include <functional>

namespace ferry::runtime {

/// Runs `work` in `exit`, before the handlers of every library that has started so far. If it fails, so does the
/// process. The first call also starts watching for `fork`.
void run_before_exit(std::function<void()> work);

/// Prints the message, and ends the process without running more of it.
[[noreturn]] void die(const char* message);

/// Whether this is the child of a `fork` that came after a device started.
bool is_forked();
/// Fails in such a child. Call it before taking any lock, since a thread that the child lacks may have held that lock.
void refuse_if_forked();

/// Whether `exit` has begun, after which nothing would collect a late fault.
bool is_exiting();

} // namespace ferry::runtime
