// The allocator of a thread's arena, which holds what a kernel gets from `new`. Blocks lie one after another,
// each behind a header, and are known by the offsets of their first bytes.
//
// A kernel that writes to a block after freeing it can spoil a header. So nothing here trusts one to stay in the room.
#pragma once

#include <ferry/abi/kernel.hpp>

#include <cstdint>

namespace ferry::device_library {

struct alignas(abi::arena_granule) ArenaHeader {
  std::uint32_t span; ///< The bytes to the next header. In the first, which has no block: to the end of the last block.
  std::uint32_t size;
  bool is_free;
};

namespace trusted {

inline ArenaHeader& arena_header(char* arena, std::uint64_t at) {
  char* const place = arena + at;
  return *reinterpret_cast<ArenaHeader*>(place);
}

inline void clear_arena(char* arena) { arena_header(arena, 0).span = abi::arena_granule; }

inline bool may_be_block(std::uint64_t room, std::uint64_t start) {
  return start >= 2 * abi::arena_granule && start <= room;
}

inline std::uint64_t size_of_block(char* arena, std::uint64_t room, std::uint64_t start) {
  if (!may_be_block(room, start))
    return 0;
  const std::uint64_t size = arena_header(arena, start - abi::arena_granule).size;
  return size < room - start ? size : room - start;
}

/// Joins free blocks until they have that span. Returns where they begin, or else where the free ones at the end do.
inline std::uint64_t find_gap(char* arena, std::uint64_t span) {
  const std::uint64_t top = arena_header(arena, 0).span;
  std::uint64_t gap = abi::arena_granule;
  for (std::uint64_t at = gap; at < top;) {
    const ArenaHeader header = arena_header(arena, at);
    at += header.span < abi::arena_granule ? abi::arena_granule : header.span & -abi::arena_granule;
    if (!header.is_free) {
      gap = at < top ? at : top;
    } else if (at < top && at - gap >= span) {
      if (at - gap > span)
        arena_header(arena, gap + span) = {static_cast<std::uint32_t>(at - gap - span), 0, true};
      return gap;
    }
  }
  return arena_header(arena, 0).span = static_cast<std::uint32_t>(gap);
}

/// Returns 0 if there is no room.
inline std::uint64_t allocate_block(char* arena, std::uint64_t room, std::uint64_t size) {
  if (size > room)
    return 0;
  const std::uint64_t span = (size + (2 * abi::arena_granule) - 1) & -abi::arena_granule;
  std::uint32_t& top = arena_header(arena, 0).span;
  const std::uint64_t at = top + span <= room ? top : find_gap(arena, span);
  if (at + span > room)
    return 0;
  if (at == top)
    top += static_cast<std::uint32_t>(span);
  arena_header(arena, at) = {static_cast<std::uint32_t>(span), static_cast<std::uint32_t>(size), false};
  return at + abi::arena_granule;
}

inline void free_block(char* arena, std::uint64_t room, std::uint64_t start) {
  if (!may_be_block(room, start))
    return;
  const std::uint64_t at = start - abi::arena_granule;
  ArenaHeader& header = arena_header(arena, at);
  header.size = 0;
  header.is_free = true;
  if (std::uint32_t& top = arena_header(arena, 0).span; at + header.span == top)
    top = static_cast<std::uint32_t>(at);
}

} // namespace trusted
} // namespace ferry::device_library
