// The exported functions of ferry/abi/lazy.hpp, bar the launch.

#include "core/process.hpp"
#include "memory/lazy_transfers.hpp"

#include <dlfcn.h>
#include <malloc.h>

#include <cstring>

using namespace ferry::runtime;

namespace ferry::abi {
namespace {

/// The program cannot be told of a failure here, and must not go on with old data.
void insist(const auto& work) noexcept {
  constexpr int attempts = 3;
  for (int attempt = 1;; ++attempt)
    try {
      return work();
    } catch (const runtime::Failure& failure) {
      if (attempt == attempts)
        die((failure.message + "; the results of earlier launches cannot be brought back").c_str());
    }
}

Dl_info object_of(const void* function) {
  Dl_info object{.dli_fname = ""};
  dladdr(function, &object);
  return object;
}

/// Whether the function frees what `malloc_usable_size` can measure. A program may have replaced it.
bool frees_with_malloc(const void* deallocator) {
  thread_local const void* known = nullptr;
  if (deallocator == known)
    return true;
  const Dl_info home = object_of(deallocator);
  const void* allocator = object_of(reinterpret_cast<const void*>(&malloc_usable_size)).dli_fbase;
  const bool is_standard = std::strstr(home.dli_fname, "/libstdc++.so") != nullptr ||
                           std::strstr(home.dli_fname, "/libc++abi.so") != nullptr;
  if (home.dli_fbase != allocator &&
      (!is_standard || object_of(reinterpret_cast<const void*>(&free)).dli_fbase != allocator))
    return false;
  known = deallocator;
  return true;
}

} // namespace

extern "C" {

const Window* ferry_v1_windows() noexcept { return LazyTransfers::of_this_thread().windows(); }

void ferry_v1_touch(std::int64_t begin, std::int64_t end, Touch how, std::uint32_t window) noexcept {
  begin = std::max<std::int64_t>(begin, 0);
  if (end <= begin)
    return;
  LazyTransfers& lazy = LazyTransfers::of_this_thread();
  const HostRange host{.begin = static_cast<std::uintptr_t>(begin), .end = static_cast<std::uintptr_t>(end)};
  insist([&] { lazy.open_window(window, how, lazy.touch(host, how)); });
}

void ferry_v1_touch_text(const char* text) noexcept {
  LazyTransfers* lazy = LazyTransfers::if_pending();
  if (lazy != nullptr && text != nullptr)
    insist([&] {
      do
        lazy->read(HostRange::at(text, 1));
      while (*text++ != 0);
    });
}

void ferry_v1_discard_block(void* block, const void* deallocator) noexcept {
  LazyTransfers* lazy = LazyTransfers::if_pending();
  if (lazy == nullptr || block == nullptr)
    return;
  if (!frees_with_malloc(deallocator))
    ferry_v1_sync();
  else if (const std::size_t size = malloc_usable_size(block); size != 0)
    insist([&] { lazy->touch(HostRange::at(block, size), Touch::discard); });
}

void ferry_v1_settle() noexcept {
  if (LazyTransfers* lazy = LazyTransfers::if_pending())
    insist([&] { lazy->settle(); });
}

void ferry_v1_sync() noexcept {
  if (LazyTransfers* lazy = LazyTransfers::if_pending())
    insist([&] { lazy->sync(); });
}

} // extern "C"
} // namespace ferry::abi
