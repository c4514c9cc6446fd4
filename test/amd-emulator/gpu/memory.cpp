#include "gpu/memory.hpp"

#include "gpu/violation.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace emulator {

AddressSpace& AddressSpace::get() {
  static AddressSpace only;
  return only;
}

std::shared_ptr<Allocation> AddressSpace::allocate(Allocation::Kind kind, std::uint64_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    stop("the host has no room for an allocation of ", size, " bytes");
  madvise(pages, size, MADV_HUGEPAGE);
  constexpr std::uint64_t most_filled = 16 << 20; // The rest of a large allocation costs nothing until it is used.
  std::memset(pages, 0xA5, std::min(size, most_filled));
  return add(kind, kind == Allocation::Kind::host ? reinterpret_cast<std::uint64_t>(pages) : unused_address(size), size,
             {static_cast<std::byte*>(pages), [size](std::byte* bytes) { munmap(bytes, size); }});
}

std::shared_ptr<Allocation> AddressSpace::borrow(void* memory, std::uint64_t size) {
  return add(Allocation::Kind::host, unused_address(size), size, {static_cast<std::byte*>(memory), [](std::byte*) {}});
}

std::uint64_t AddressSpace::unused_address(std::uint64_t size) {
  constexpr std::uint64_t gap = 1 << 20;
  return next_address_.fetch_add(((size / gap) + 2) * gap);
}

std::shared_ptr<Allocation> AddressSpace::add(Allocation::Kind kind, std::uint64_t address, std::uint64_t size,
                                              std::shared_ptr<std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  return allocations_[address] = std::make_shared<Allocation>(kind, address, size, std::move(bytes));
}

void AddressSpace::free(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  allocations_.at(address)->is_freed = true;
  allocations_.erase(address);
}

std::shared_ptr<Allocation> AddressSpace::find(std::uint64_t address, std::uint64_t size) {
  const std::scoped_lock lock(mutex_);
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin() || !std::prev(after)->second->holds(address, size))
    throw Violation("the ", size, " bytes at 0x", std::hex, address, " are outside every allocation");
  return std::prev(after)->second;
}

const Allocation& AllocationCache::find(std::uint64_t address, std::uint64_t size) {
  for (const std::shared_ptr<Allocation>& allocation : known_)
    if (allocation->holds(address, size) && !allocation->is_freed)
      return *allocation;
  return *known_.emplace_back(AddressSpace::get().find(address, size));
}

} // namespace emulator
