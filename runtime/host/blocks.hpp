// The table of the heap's live blocks, which finds the block around any address.
//
// Each allocation and each `free` of the program's comes here, so they take no lock and write one byte: a *mark* for
// the 16 bytes at which the block starts. A small block's mark holds its size. A larger block's says in which of three
// coarser tables its size is, and an entry there counts only while the mark leads to it.
#pragma once

#include "core/range_set.hpp"

#include <array>
#include <atomic>

namespace ferry::runtime {

class Blocks {
public:
  static void note(const void* block, std::size_t size) {
    const auto start = reinterpret_cast<std::uintptr_t>(block);
    if (Region* region = region_for(start); region != nullptr && size <= largest_small) [[likely]]
      mark_at(*region, start).store(static_cast<std::uint8_t>(size + 1), std::memory_order_relaxed);
    else
      note_slowly(start, size);
  }

  /// Call this before the allocator can give the memory to another thread.
  static void forget(const void* block) {
    const auto start = reinterpret_cast<std::uintptr_t>(block);
    if (Region* region = region_for(start)) [[likely]]
      mark_at(*region, start).store(0, std::memory_order_relaxed);
  }

  /// Returns an empty range if the address is in no known block.
  static HostRange around(std::uintptr_t address);
  static HostRange starting_at(std::uintptr_t start);

private:
  static constexpr unsigned mark_bits = 4, region_bits = 30, address_bits = 47;
  static constexpr std::size_t largest_small = 251;
  /// A coarser table has an entry for each 2^bits bytes. Its blocks are that long at least, so no two share an entry.
  static constexpr std::array<unsigned, 3> table_bits = {8, 16, 24};
  static constexpr unsigned offset_bits = table_bits.back() - mark_bits;

  /// The records for a GiB of addresses. Only the pages that are written take memory.
  struct Region {
    std::array<std::uint8_t, std::size_t{1} << (region_bits - mark_bits)> marks;
    /// The coarser tables, end to end. An entry has a block's size, and below that its offset in marks.
    std::array<std::uint64_t, std::size_t{2} << (region_bits - table_bits.front())> entries;
  };

  /// Returns null for an address that has no mark of its own, too.
  static Region* region_for(std::uintptr_t start) {
    constexpr std::uintptr_t markable = (std::uintptr_t{1} << address_bits) - (1U << mark_bits);
    return (start & ~markable) == 0 ? regions[start >> region_bits].load(std::memory_order_acquire) : nullptr;
  }
  static std::atomic_ref<std::uint8_t> mark_at(Region& region, std::uintptr_t start) {
    return std::atomic_ref(region.marks[(start >> mark_bits) % region.marks.size()]);
  }
  static std::atomic_ref<std::uint64_t> entry_at(Region& region, std::size_t table, std::uintptr_t start);
  static void note_slowly(std::uintptr_t start, std::size_t size);
  static HostRange search(std::uintptr_t address);

  static inline constinit std::array<std::atomic<Region*>, std::size_t{1} << (address_bits - region_bits)> regions{};
  static inline constinit std::atomic<std::size_t> largest = 0;
};

} // namespace ferry::runtime
