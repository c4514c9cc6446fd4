// Finds out where signals have stopped the calling thread, from the frames that the system has put on its stack.
// Handlers may call these.
#pragma once

#include <ucontext.h>

namespace ferry::runtime {

/// Whether the code is that to which the system has a handler return.
bool ends_a_handler(const void* code);

/// Returns the state to which the innermost handler returns, or null outside any handler.
ucontext_t* innermost_signal_context();

/// Whether a signal has stopped the thread at a place that the program did not choose. Only there can the thread hold a
/// library's lock, and only there can the program not tell if the signal comes later.
bool is_stopped_by_surprise();

} // namespace ferry::runtime
