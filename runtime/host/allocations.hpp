// Has the program's allocator tell `Blocks` of each block that it gives out or takes back.
//
// A sanitizer has hooks for that. Any other allocator is heard by redirecting its functions, which works if it is a
// shared library, as glibc and jemalloc are. One that is linked into the executable is not heard at all, so that no
// block is known for longer than it lives.
#pragma once

namespace ferry::runtime {

/// See `ferry_v1_track_blocks`. Only the first call does anything.
void track_blocks();

/// If the function is a substitute for one of the allocator's, returns that one. Otherwise it returns the function.
const void* before_redirection(const void* function);

} // namespace ferry::runtime
