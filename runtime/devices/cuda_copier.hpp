// Copies between the host and an NVIDIA GPU. The driver moves pageable memory through one buffer on one thread, at a
// sixth of the link's rate. Large copies here go through pinned buffers on several threads.
#pragma once

#include "devices/cuda_driver.hpp"
#include "devices/thread_pool.hpp"

#include <optional>

namespace ferry::runtime {

/// The caller must have made the context current. Copies take effect in the stream's order.
class CudaCopier {
public:
  CudaCopier(const CudaDriver& driver, CudaDriver::Handle context, CudaDriver::Handle stream)
      : driver_(driver), context_(context), stream_(stream) {}

  /// These return when the host's memory is free to use.
  void upload(std::byte* to, const std::byte* from, std::size_t bytes) { upload_on(stream_, to, from, bytes); }
  void download(std::byte* to, const std::byte* from, std::size_t bytes);
  /// Uploads beside the work that is in the stream so far, which must not use the memory. Later work waits for it.
  void upload_ahead(std::byte* to, const std::byte* from, std::size_t bytes);

private:
  struct Buffer {
    std::byte* memory = nullptr;
    CudaDriver::Handle idle = nullptr; ///< An event, recorded after the device's last use of it.
  };
  /// One thread's two buffers. The thread fills or empties one while the device works on the other.
  using Lane = std::array<Buffer, 2>;
  class Pieces;

  /// Runs `work` on at most `shares` threads, each with a lane.
  /// Returns false, having done nothing, if the host's memory is pinned already, or no buffer can be had.
  bool spread(const void* host, std::size_t bytes, std::size_t shares, const std::function<void(Lane&, Pieces&)>& work);
  bool add_lane();
  void upload_on(CudaDriver::Handle stream, std::byte* to, const std::byte* from, std::size_t bytes);

  const CudaDriver& driver_;
  CudaDriver::Handle context_, stream_;
  CudaDriver::Handle side_stream_ = nullptr, side_finished_ = nullptr;
  std::optional<ThreadPool> threads_;
  std::vector<Lane> lanes_;
};

} // namespace ferry::runtime
