// /proc/self/maps has these answers too, but takes hundreds of microseconds to read in a process that uses a GPU.

#include "host/pages.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace ferry::runtime {

bool is_shared_mapping(std::uintptr_t address) {
  // An old size of zero asks for a second mapping of the same page, which only a shared one can have (mremap(2)).
  const std::uintptr_t page = address & -page_size;
  if (const long second = syscall(SYS_mremap, page, 0, page_size, MREMAP_MAYMOVE); second != -1)
    return syscall(SYS_munmap, second, page_size), true;
  if (errno != EINVAL)
    return true;
  // Huge pages refuse that even if they are shared. They alone also refuse to stay as they are from an odd page on.
  return syscall(SYS_mremap, page | page_size, page_size, page_size, 0) == -1 && errno == EINVAL;
}

bool is_writable(std::uintptr_t page) {
  // The system ORs the page's first word with zero, atomically, and fails where the program would have crashed.
  std::uint32_t nobody_waits = 0;
  return syscall(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                 FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_LT, 0)) != -1;
}

} // namespace ferry::runtime
