// Host memory that a device reads directly. An upload goes through it, so that the caller need not wait for the device.
#pragma once

#include "devices/backend.hpp"

#include <cstring>

namespace ferry::runtime {

class Staging {
public:
  explicit Staging(Backend& backend) : backend_(backend) {}

  void start() {
    if (memory_ == nullptr)
      memory_ = static_cast<std::byte*>(backend_.allocate_shared(capacity));
    if (memory_ == nullptr)
      fail("the host has no memory left to pin for the ", backend_.model());
  }

  /// Takes the bytes in pieces, and has `queue_copy(to, piece, size)` send each on. It waits when it has no more room.
  void upload(void* to, const void* from, std::size_t bytes, const auto& queue_copy) {
    constexpr std::size_t largest_piece = std::size_t{2} << 20;
    constexpr std::size_t alignment = 256;
    for (std::size_t done = 0; done < bytes; done += largest_piece) {
      const std::size_t size = std::min(bytes - done, largest_piece);
      if (used_ + size > capacity)
        backend_.wait();
      std::byte* piece = memory_ + used_;
      std::memcpy(piece, static_cast<const std::byte*>(from) + done, size);
      used_ += (size + alignment - 1) / alignment * alignment;
      queue_copy(static_cast<std::byte*>(to) + done, piece, size);
    }
  }

  /// The backend calls this whenever it has waited for the device.
  void release() { used_ = 0; }

private:
  static constexpr std::size_t capacity = std::size_t{16} << 20;

  Backend& backend_;
  std::byte* memory_ = nullptr;
  std::size_t used_ = 0;
};

} // namespace ferry::runtime
