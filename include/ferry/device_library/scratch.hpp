// The allocator of a thread's scratch memory, which holds what a kernel gets from `new`. Blocks lie one after another,
// each behind a header, and are known by the offsets of their first bytes.
//
// A kernel that writes to a block after freeing it can spoil a header. So nothing here trusts one to stay in the room.
#pragma once

#include <ferry/abi/kernel.hpp>

#include <cstdint>

namespace ferry::device_library {

struct alignas(abi::scratch_granule) ScratchHeader {
  std::uint32_t span; ///< The bytes to the next header. In the first, which has no block: to the end of the last block.
  std::uint32_t size;
  bool is_free;
};

namespace trusted {

inline ScratchHeader& scratch_header(char* scratch, std::uint64_t at) {
  return *reinterpret_cast<ScratchHeader*>(scratch + at);
}

inline void clear_scratch(char* scratch) { scratch_header(scratch, 0).span = abi::scratch_granule; }

inline bool may_be_block(std::uint64_t room, std::uint64_t start) {
  return start >= 2 * abi::scratch_granule && start <= room;
}

inline std::uint64_t size_of_block(char* scratch, std::uint64_t room, std::uint64_t start) {
  if (!may_be_block(room, start))
    return 0;
  const std::uint64_t size = scratch_header(scratch, start - abi::scratch_granule).size;
  return size < room - start ? size : room - start;
}

/// Joins free blocks until they have that span. Returns where they begin, or else where the free ones at the end do.
inline std::uint64_t find_gap(char* scratch, std::uint64_t span) {
  const std::uint64_t top = scratch_header(scratch, 0).span;
  std::uint64_t gap = abi::scratch_granule;
  for (std::uint64_t at = gap; at < top;) {
    const ScratchHeader header = scratch_header(scratch, at);
    at += header.span < abi::scratch_granule ? abi::scratch_granule : header.span & -abi::scratch_granule;
    if (!header.is_free) {
      gap = at < top ? at : top;
    } else if (at < top && at - gap >= span) {
      if (at - gap > span)
        scratch_header(scratch, gap + span) = {static_cast<std::uint32_t>(at - gap - span), 0, true};
      return gap;
    }
  }
  return scratch_header(scratch, 0).span = static_cast<std::uint32_t>(gap);
}

/// Returns 0 if there is no room.
inline std::uint64_t allocate_block(char* scratch, std::uint64_t room, std::uint64_t size) {
  if (size > room)
    return 0;
  const std::uint64_t span = (size + (2 * abi::scratch_granule) - 1) & -abi::scratch_granule;
  std::uint32_t& top = scratch_header(scratch, 0).span;
  const std::uint64_t at = top + span <= room ? top : find_gap(scratch, span);
  if (at + span > room)
    return 0;
  if (at == top)
    top += static_cast<std::uint32_t>(span);
  scratch_header(scratch, at) = {static_cast<std::uint32_t>(span), static_cast<std::uint32_t>(size), false};
  return at + abi::scratch_granule;
}

inline void free_block(char* scratch, std::uint64_t room, std::uint64_t start) {
  if (!may_be_block(room, start))
    return;
  const std::uint64_t at = start - abi::scratch_granule;
  ScratchHeader& header = scratch_header(scratch, at);
  header.size = 0;
  header.is_free = true;
  if (std::uint32_t& top = scratch_header(scratch, 0).span; at + header.span == top)
    top = static_cast<std::uint32_t>(at);
}

} // namespace trusted
} // namespace ferry::device_library
