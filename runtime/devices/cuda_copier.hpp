// Copies between the host and an NVIDIA GPU. The driver moves pageable memory through one buffer on one thread, at a
// sixth of the link's rate. Large copies here go through pinned buffers on several threads.
#pragma once

#include "devices/cuda_driver.hpp"
#include "devices/thread_pool.hpp"

#include <optional>

namespace ferry::runtime {

/// The context is current for its caller. Copies take effect in the stream's order.
class CudaCopier {
public:
  CudaCopier(const CudaDriver& driver, CudaDriver::Handle context, CudaDriver::Handle stream)
      : driver_(driver), context_(context), stream_(stream) {}

  /// Both return when the host's memory is free to use.
  void upload(std::byte* to, const std::byte* from, std::size_t bytes);
  void download(std::byte* to, const std::byte* from, std::size_t bytes);

private:
  struct Buffer {
    std::byte* memory = nullptr;
    CudaDriver::Handle idle = nullptr; ///< An event, recorded after the device's last use of it.
  };
  /// A thread fills or empties one while the device works on the other.
  using Lane = std::array<Buffer, 2>;
  class Pieces;

  /// Uses at most `shares` threads.
  /// Returns false, having done nothing, if the host's memory is pinned already, or no buffer can be had.
  bool spread(const void* host, std::size_t bytes, std::size_t shares, const std::function<void(Lane&, Pieces&)>& work);
  bool add_lane();

  const CudaDriver& driver_;
  CudaDriver::Handle context_, stream_;
  std::optional<ThreadPool> threads_;
  std::vector<Lane> lanes_;
};

} // namespace ferry::runtime
