// The buffer on one device that kernels' `printf` calls fill, and its way to `stdout`.
#pragma once

#include "devices/fault_watch.hpp"

namespace ferry::runtime {

/// Its methods need the device's lock. One buffer serves all threads, since a launch that prints is always waited for.
class KernelOutput {
public:
  KernelOutput(const std::string& device_name, Allocator& allocator, Queue& queue, FaultWatch& faults)
      : device_name_(device_name), allocator_(allocator), queue_(queue), faults_(faults) {}

  /// Allocates the buffer, if this is the device's first kernel that prints. Fails if memory is short.
  void reserve();
  /// Prints what the latest launch wrote, once it has finished, and empties the buffer.
  void print(const abi::Plan& plan);

private:
  const std::string& device_name_;
  Allocator& allocator_;
  Queue& queue_;
  FaultWatch& faults_;
  Allocation buffer_;
};

} // namespace ferry::runtime
