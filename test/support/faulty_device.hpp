// Stands between the runtime and libomptarget, to make a device small or unreliable. For one file of a program.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>

namespace faulty {

inline std::atomic<std::size_t> capacity = SIZE_MAX;
/// Allocations, copies and launches are numbered. Those in this range fail.
inline std::atomic<long> operations = 0, first_failure = -1, last_failure = -1;

inline std::mutex mutex;
inline std::map<void*, std::size_t>& blocks = *new std::map<void*, std::size_t>;

inline std::size_t bytes_allocated() {
  const std::scoped_lock lock(mutex);
  std::size_t total = 0;
  for (const auto& [block, size] : blocks)
    total += size;
  return total;
}

inline bool fails() {
  const long number = operations++;
  return first_failure <= number && number <= last_failure;
}

inline void* (*real_allocate)(std::size_t, int);
inline void (*real_free)(void*, int);
inline int (*real_copy)(void*, const void*, std::size_t, std::size_t, std::size_t, int, int);
inline int (*real_launch)(void*, std::int64_t, int, int, void*, void*);

inline void* allocate(std::size_t bytes, int device) {
  if (fails() || bytes > capacity || bytes_allocated() + bytes > capacity)
    return nullptr;
  void* block = real_allocate(bytes, device);
  const std::scoped_lock lock(mutex);
  if (block != nullptr)
    blocks[block] = bytes;
  return block;
}

inline void free(void* block, int device) {
  const std::scoped_lock lock(mutex);
  blocks.erase(block);
  real_free(block, device);
}

template <auto& Real, class... Arguments> int unless_failing(Arguments... arguments) {
  return fails() ? -1 : Real(arguments...);
}

template <class Function> void* replace(Function*& real, void* found, Function* substitute) {
  real = reinterpret_cast<Function*>(found);
  return reinterpret_cast<void*>(substitute);
}

inline void* intercept(std::string_view name, void* found) {
  if (name == "omp_target_alloc")
    return replace(real_allocate, found, allocate);
  if (name == "omp_target_free")
    return replace(real_free, found, free);
  if (name == "omp_target_memcpy")
    return replace(real_copy, found,
                   &unless_failing<real_copy, void*, const void*, std::size_t, std::size_t, std::size_t, int, int>);
  if (name == "__tgt_target_kernel")
    return replace(real_launch, found, &unless_failing<real_launch, void*, std::int64_t, int, int, void*, void*>);
  return found;
}

} // namespace faulty

// What RTLD_NEXT means depends on the caller, so that call must leave no frame behind. `noexcept` would keep one.
void* look_up(void* library, const char* symbol) __asm__("dlsym");
void* look_up(void* library, const char* symbol) { // NOLINT(misc-definitions-in-headers)
  static const auto real = reinterpret_cast<decltype(&look_up)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  if (library == RTLD_NEXT) [[clang::musttail]]
    return real(library, symbol);
  return faulty::intercept(symbol, real(library, symbol));
}
