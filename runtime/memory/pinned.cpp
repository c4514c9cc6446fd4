#include "memory/pinned.hpp"

#include "core/failure.hpp"
#include "core/process.hpp"

#include <sys/mman.h>

namespace ferry::runtime {

void* allocate_pinned(Device& device, std::size_t bytes) {
  const auto lock = device.acquire();
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    fail("the host has no room for ", bytes, " bytes of pinned memory");
  try {
    device.queue().drain().pin(memory, bytes);
  } catch (const Failure&) {
    munmap(memory, bytes);
    throw;
  }
  return memory;
}

void free_pinned(Device& device, void* memory, std::size_t bytes) {
  if (is_exiting())
    return; // The driver may have gone, and the process is about to.
  const auto lock = device.acquire();
  device.queue().drain().unpin(memory);
  munmap(memory, bytes);
}

} // namespace ferry::runtime
