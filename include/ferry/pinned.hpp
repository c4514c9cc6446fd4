// An allocator of host memory that a GPU can copy directly.
#pragma once

#include <ferry/error.hpp>

#include <cstddef>

namespace ferry {

/// Allocates host memory that an NVIDIA GPU copies at the full speed of its bus. Use it as in
/// `std::vector<T, ferry::PinnedAllocator<T>>`. Each allocation is slow, takes whole pages, and starts the current
/// device.
template <class T> struct PinnedAllocator {
  using value_type = T;

  PinnedAllocator() = default;
  template <class Other> PinnedAllocator(const PinnedAllocator<Other>& /*other*/) {}

  [[nodiscard]] T* allocate(std::size_t count) const {
    void* memory = nullptr;
    detail::check(abi::ferry_v1_allocate_pinned(bytes(count), &memory));
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) const noexcept { abi::ferry_v1_free_pinned(memory, bytes(count)); }

  friend bool operator==(const PinnedAllocator& /*a*/, const PinnedAllocator& /*b*/) { return true; }

private:
  static std::size_t bytes(std::size_t count) {
    return count > SIZE_MAX / sizeof(T) ? SIZE_MAX : (count * sizeof(T)) + (count == 0);
  }
};

} // namespace ferry
