// Stands between the runtime and libomptarget or a vendor's allocator, to make a device small or unreliable.
// For one file of a program.
#pragma once

#include "check.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

namespace faulty {

inline std::atomic<std::size_t> capacity = SIZE_MAX;
/// Allocations, copies and launches are numbered. Those in this range fail.
inline std::atomic<long> operations = 0, first_failure = -1, last_failure = -1;
/// Whether queued copies and launches are numbered too. It must be set before the first use of Ferry.
inline bool breaks_queued_work = false;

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
inline int (*real_cuda_allocate)(void**, std::size_t);
inline int (*real_hsa_allocate)(std::uint64_t, std::size_t, std::uint32_t, void**);
inline int (*real_cuda_free)(void*), (*real_hsa_free)(void*);
inline void* (*real_find_extension)(void*, const char*);
inline void* (*real_opencl_allocate)(void*, void*, const void*, std::size_t, unsigned, int*);
inline int (*real_opencl_free)(void*, void*);
inline int (*real_copy)(void*, const void*, std::size_t, std::size_t, std::size_t, int, int);
inline int (*real_launch)(void*, std::int64_t, int, int, void*, void*);

inline bool has_room(std::size_t bytes) {
  return !fails() && bytes <= capacity && bytes_allocated() + bytes <= capacity;
}

inline void* note_block(void* block, std::size_t bytes) {
  const std::scoped_lock lock(mutex);
  if (block != nullptr)
    blocks[block] = bytes;
  return block;
}

inline void* forget_block(void* block) {
  const std::scoped_lock lock(mutex);
  blocks.erase(block);
  return block;
}

inline void* allocate(std::size_t bytes, int device) {
  return has_room(bytes) ? note_block(real_allocate(bytes, device), bytes) : nullptr;
}

inline void free(void* block, int device) { real_free(forget_block(block), device); }

/// `call` is a vendor's allocation, which returns a status.
inline int allocate_by(const auto& call, void** block, std::size_t bytes, int out_of_memory) {
  const int result = has_room(bytes) ? call() : out_of_memory;
  if (result == 0)
    note_block(*block, bytes);
  return result;
}

inline int cuda_allocate(void** block, std::size_t bytes) {
  return allocate_by([&] { return real_cuda_allocate(block, bytes); }, block, bytes, 2);
}

inline int hsa_allocate(std::uint64_t pool, std::size_t bytes, std::uint32_t flags, void** block) {
  return allocate_by([&] { return real_hsa_allocate(pool, bytes, flags, block); }, block, bytes, 0x1008);
}

template <auto& Real> int free_by(void* block) { return Real(forget_block(block)); }

template <auto& Real, class... Arguments> int unless_failing(Arguments... arguments) {
  return fails() ? -1 : Real(arguments...);
}

template <class Function> void* replace(Function*& real, void* found, Function* substitute) {
  real = reinterpret_cast<Function*>(found);
  return reinterpret_cast<void*>(substitute);
}

inline void* opencl_allocate(void* context, void* device, const void* properties, std::size_t bytes, unsigned alignment,
                             int* status) {
  return has_room(bytes)
             ? note_block(real_opencl_allocate(context, device, properties, bytes, alignment, status), bytes)
             : nullptr;
}

inline int opencl_free(void* context, void* block) { return real_opencl_free(context, forget_block(block)); }

inline void* find_extension(void* platform, const char* name) {
  void* found = real_find_extension(platform, name);
  if (name == std::string_view("clDeviceMemAllocINTEL"))
    return replace(real_opencl_allocate, found, opencl_allocate);
  return name == std::string_view("clMemBlockingFreeINTEL") ? replace(real_opencl_free, found, opencl_free) : found;
}

inline void* intercept(std::string_view name, void* found) {
  if (name == "omp_target_alloc")
    return replace(real_allocate, found, allocate);
  if (name == "omp_target_free")
    return replace(real_free, found, free);
  // Ferry asks OpenCL's loader before that asks the drivers.
  if (name == "clGetExtensionFunctionAddressForPlatform" && real_find_extension == nullptr)
    return replace(real_find_extension, found, find_extension);
  // libomptarget asks for these two as well, and what it allocates is counted already.
  const bool is_queued = !launches_block();
  if (name == "cuMemAlloc_v2" && is_queued)
    return replace(real_cuda_allocate, found, cuda_allocate);
  if (name == "cuMemFree_v2" && is_queued)
    return replace(real_cuda_free, found, &free_by<real_cuda_free>);
  // Ferry asks for these two before libomptarget does, which needs them only for its own buffers.
  if (name == "hsa_amd_memory_pool_allocate" && real_hsa_allocate == nullptr)
    return replace(real_hsa_allocate, found, hsa_allocate);
  if (name == "hsa_amd_memory_pool_free" && real_hsa_free == nullptr)
    return replace(real_hsa_free, found, &free_by<real_hsa_free>);
  // Work that was queued for a GPU has no caller to tell of its failure, which therefore puts the GPU out of use.
  if (is_queued && real_hsa_allocate != nullptr && !breaks_queued_work)
    return found;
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
