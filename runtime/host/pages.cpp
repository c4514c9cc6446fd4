// /proc/self/maps has all these answers, but takes hundreds of microseconds to read in a process that uses a GPU.

#include "host/pages.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <pthread.h>
#include <sstream>
#include <vector>

namespace ferry::runtime {
namespace {

struct Mapping {
  HostRange memory;
  HostRange offsets; ///< The part of its file that is mapped.
  std::pair<dev_t, ino_t> file;
  std::string permissions, name;
};

std::vector<Mapping> all_mappings() {
  std::vector<Mapping> all;
  std::ifstream list("/proc/self/maps");
  for (std::string line; std::getline(list, line);) {
    std::istringstream fields(line);
    fields.imbue(std::locale::classic());
    Mapping& mapping = all.emplace_back();
    char separator = 0;
    unsigned driver = 0;
    unsigned unit = 0;
    fields >> std::hex >> mapping.memory.begin >> separator >> mapping.memory.end >> mapping.permissions >>
        mapping.offsets.begin >> driver >> separator >> unit >> std::dec >> mapping.file.second >> mapping.name;
    mapping.offsets.end = mapping.offsets.begin + mapping.memory.size();
    mapping.file.first = makedev(driver, unit);
  }
  return all;
}

bool is_readable(std::uintptr_t page) {
  // The system compares the page's first word, and moves no waiting thread whatever it finds.
  return syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, page + sizeof(std::uint32_t), 0) != -1 ||
         errno == EAGAIN;
}

/// The stack of the calling thread, from the frame that holds `local` up. It is empty if that lies elsewhere.
HostRange own_stack_above(std::uintptr_t local) {
  thread_local const HostRange stack = [] {
    pthread_attr_t attributes;
    void* lowest = nullptr;
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &lowest, &size);
      pthread_attr_destroy(&attributes);
    }
    return HostRange::at(lowest, size);
  }();
  return stack.contains({.begin = local, .end = local + 1}) ? HostRange{.begin = local, .end = stack.end} : HostRange();
}

} // namespace

bool is_in_callers_frames(HostRange host, const void* local) {
  return own_stack_above(reinterpret_cast<std::uintptr_t>(local)).contains(host);
}

bool is_accessible(HostRange host, bool writes) {
  const auto allows = [&](std::uintptr_t address) {
    return writes ? is_writable(address & -page_size) : is_readable(address & -page_size);
  };
  if (host.begin >= host.end || !allows(host.begin) || !allows(host.end - 1))
    return false;
  if (constexpr std::size_t few_pages = 256; host.size() <= few_pages * page_size) {
    for (std::uintptr_t at = host.begin + page_size; at < host.end; at += page_size)
      if (!allows(at))
        return false;
    return true;
  }
  for (const Mapping& mapping : all_mappings())
    if (mapping.memory.contains({.begin = host.begin, .end = host.begin + 1}) &&
        mapping.permissions.starts_with(writes ? "rw" : "r"))
      host.begin = mapping.memory.end;
  return host.begin >= host.end;
}

bool is_in_main_heap(std::uintptr_t address) {
  static const std::uintptr_t start = [] {
    const std::vector<Mapping> all = all_mappings();
    const auto heap = std::ranges::find(all, "[heap]", &Mapping::name);
    return heap != all.end() ? heap->memory.begin : UINTPTR_MAX;
  }();
  return start <= address && address < reinterpret_cast<std::uintptr_t>(sbrk(0));
}

bool is_shared_mapping(std::uintptr_t address) {
  // An old size of zero asks for a second mapping of the same page, which only a shared one can have (mremap(2)).
  const std::uintptr_t page = address & -page_size;
  if (const long second = syscall(SYS_mremap, page, 0, page_size, MREMAP_MAYMOVE); second != -1)
    return syscall(SYS_munmap, second, page_size), true;
  if (errno != EINVAL)
    return true;
  // Huge pages refuse that even if they are shared, so they count as shared. To tell them: only they refuse a remap
  // that changes nothing if it starts at an odd page.
  return syscall(SYS_mremap, page | page_size, page_size, page_size, 0) == -1 && errno == EINVAL;
}

bool has_second_name(std::uintptr_t shared_address) {
  const std::vector<Mapping> all = all_mappings();
  const auto own =
      std::ranges::find_if(all, [&](const Mapping& mapping) { return shared_address < mapping.memory.end; });
  if (own == all.end())
    return true;
  const auto is_behind = [&](int descriptor) {
    struct stat file{};
    return fstat(descriptor, &file) == 0 && std::pair(file.st_dev, file.st_ino) == own->file;
  };
  return is_behind(STDOUT_FILENO) || is_behind(STDERR_FILENO) || std::ranges::any_of(all, [&](const Mapping& other) {
           return &other != &*own && other.file == own->file && other.offsets.overlaps(own->offsets);
         });
}

bool is_writable(std::uintptr_t page) {
  // The system ORs the page's first word with zero, atomically, and fails where the program would have crashed.
  std::uint32_t nobody_waits = 0;
  return syscall(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                 FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_LT, 0)) != -1;
}

} // namespace ferry::runtime
