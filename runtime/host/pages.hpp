// What the system can tell of the pages under the program's arrays.
#pragma once

#include "core/range_set.hpp"

namespace ferry::runtime {

inline constexpr std::uintptr_t page_size = 4096;

/// Returns the pages that lie wholly within the range. If there are none, it returns an empty range at the range's end.
inline HostRange whole_pages(HostRange host) {
  const HostRange pages{.begin = (host.begin + page_size - 1) & -page_size, .end = host.end & -page_size};
  return pages.begin < pages.end ? pages : HostRange{.begin = host.end, .end = host.end};
}

/// Whether another process may have the same memory, as it may any that was mapped with `MAP_SHARED`.
bool is_shared_mapping(std::uintptr_t address);

/// Whether this process can get at the same shared memory in another way: by a second mapping, or as the file behind
/// `stdout` or `stderr`. It is slow.
bool has_second_name(std::uintptr_t shared_address);

bool is_writable(std::uintptr_t page);

/// Whether the program could read all of the range, or with `writes` write it, without a crash.
bool is_accessible(HostRange host, bool writes);

/// Whether the range lies in this thread's stack, no deeper than the variable `local`. It makes no system call.
bool is_in_callers_frames(HostRange host, const void* local);

/// Whether an address lies below the program break, where glibc keeps the blocks of the first thread.
bool is_in_main_heap(std::uintptr_t address);

} // namespace ferry::runtime
