#include "host/blocks.hpp"

#include <sys/mman.h>

#include <cerrno>

namespace ferry::runtime {

std::atomic_ref<std::uint64_t> Blocks::entry_at(Region& region, std::size_t table, std::uintptr_t start) {
  const std::size_t length = std::size_t{1} << (region_bits - table_bits[table]);
  return std::atomic_ref(region.entries[length + ((start >> table_bits[table]) % length)]);
}

void Blocks::note_slowly(std::uintptr_t start, std::size_t size) {
  if (start == 0 || start % (1U << mark_bits) != 0 || start >> address_bits != 0 || size >> (64 - offset_bits) != 0)
    return;
  std::atomic<Region*>& slot = regions[start >> region_bits];
  if (slot.load(std::memory_order_acquire) == nullptr) {
    const int error = errno;
    void* fresh =
        mmap(nullptr, sizeof(Region), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (fresh != MAP_FAILED)
      madvise(fresh, sizeof(Region), MADV_NOHUGEPAGE);
    errno = error;
    if (fresh == MAP_FAILED)
      return;
    if (Region* absent = nullptr; !slot.compare_exchange_strong(absent, static_cast<Region*>(fresh)))
      munmap(fresh, sizeof(Region));
  }
  Region& region = *slot.load(std::memory_order_acquire);
  std::size_t mark = size + 1;
  if (size > largest_small) {
    const std::size_t table = (size >> table_bits[1] != 0 ? 1 : 0) + (size >> table_bits[2] != 0 ? 1 : 0);
    const std::uint64_t offset = start % (std::uintptr_t{1} << table_bits[table]) >> mark_bits;
    entry_at(region, table, start).store((size << offset_bits) | offset, std::memory_order_relaxed);
    for (std::size_t known = largest.load(std::memory_order_relaxed);
         known < size && !largest.compare_exchange_weak(known, size);) {
    }
    mark = largest_small + 2 + table;
  }
  mark_at(region, start).store(static_cast<std::uint8_t>(mark), std::memory_order_release);
}

HostRange Blocks::starting_at(std::uintptr_t start) {
  Region* region = region_for(start);
  const std::size_t mark = region != nullptr ? mark_at(*region, start).load(std::memory_order_acquire) : 0;
  if (mark <= largest_small + 1)
    return {.begin = start, .end = start + std::max<std::size_t>(mark, 1) - 1};
  const std::uint64_t entry = entry_at(*region, mark - largest_small - 2, start).load(std::memory_order_relaxed);
  return {.begin = start, .end = start + (entry >> offset_bits)};
}

HostRange Blocks::search(std::uintptr_t address) {
  const HostRange byte{.begin = address, .end = address + 1};
  constexpr std::uintptr_t step = 1U << mark_bits;
  for (std::uintptr_t back = address % step; back <= std::min(address, largest_small + step); back += step)
    if (const HostRange block = starting_at(address - back); block.size() != 0)
      return block.contains(byte) ? block : HostRange();
  for (std::size_t table = 0; table < table_bits.size(); ++table) {
    const std::uintptr_t span = std::uintptr_t{1} << table_bits[table];
    const std::size_t longest =
        table + 1 < table_bits.size() ? std::size_t{1} << table_bits[table + 1] : largest.load();
    for (std::uintptr_t back = address % span; back <= std::min(address, longest + span); back += span) {
      Region* region = region_for(address - back);
      const std::uint64_t entry =
          region != nullptr ? entry_at(*region, table, address - back).load(std::memory_order_relaxed) : 0;
      if (const std::uintptr_t start = address - back + (entry % (1U << offset_bits) << mark_bits);
          entry != 0 && starting_at(start).contains(byte))
        return starting_at(start);
    }
  }
  return {};
}

HostRange Blocks::around(std::uintptr_t address) {
  if (const HostRange block = starting_at(address); block.size() != 0)
    return block;
  // A search reads hundreds of entries, and launches come back to the same addresses.
  thread_local std::array<std::uintptr_t, 61> starts{};
  std::uintptr_t& start = starts[(address >> mark_bits) % starts.size()];
  if (const HostRange block = starting_at(start); block.contains({.begin = address, .end = address + 1}))
    return block;
  const HostRange block = search(address);
  start = block.begin;
  return block;
}

} // namespace ferry::runtime
