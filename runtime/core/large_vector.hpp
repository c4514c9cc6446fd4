// Helps with lists that have an item for each of millions of rows, and are gone through in no order.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace ferry::runtime {

/// How many items before its turn one should be prefetched.
inline constexpr std::size_t look_ahead = 16;

/// For a pass in order. Some virtual machines do not prefetch by themselves.
inline void prefetch_beyond(const void* item) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(item) + 2048));
}

/// Returns an empty vector with that capacity, in huge pages if the system grants them.
template <class T> std::vector<T> large_vector(std::size_t capacity) {
  std::vector<T> items;
  items.reserve(capacity);
  constexpr std::uintptr_t huge_page = 2 << 20;
  const std::uintptr_t begin = (reinterpret_cast<std::uintptr_t>(items.data()) + huge_page - 1) & -huge_page;
  if (const std::uintptr_t end = reinterpret_cast<std::uintptr_t>(items.data() + capacity) & -huge_page; begin < end)
    madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
  return items;
}

} // namespace ferry::runtime
