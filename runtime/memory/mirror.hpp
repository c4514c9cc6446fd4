// The device's copy of a range of host memory, which shelves, handles and `offload_args` all build on.
#pragma once

#include "devices/device.hpp"

#include <cassert>

namespace ferry::runtime {

/// Its methods, and its destructor, need the device's lock.
class Mirror {
public:
  /// Allocates, and fails if memory is short. It copies nothing.
  Mirror(Device& device, HostRange host, std::uint64_t alignment, Label label);
  /// Wraps memory that is on the device alone. Its device address stands in for a host address. `memory` is empty if
  /// someone else owns it.
  Mirror(Device& device, HostRange range, Allocation memory, Label label);

  void upload(HostRange part) const { device_->copies().upload(translate(part.begin), part, label); }
  /// Uploads to a mirror that nothing has used yet. The copy may therefore overtake the kernels in the queue.
  void upload_first(HostRange part) const {
    device_->copies().upload(translate(part.begin), part, label, memory_.was_idle());
  }
  void download(HostRange part) const { device_->copies().download(part, translate(part.begin), label); }

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] HostRange host() const { return host_; }
  [[nodiscard]] std::uint64_t alignment() const { return alignment_; }
  /// Returns the device address for a host address.
  [[nodiscard]] std::byte* translate(std::uintptr_t host) const {
    assert(host_.begin <= host && host <= host_.end && "the address lies in the mirrored range");
    return data_ + (host - host_.begin);
  }

  /// Returns the edition: a number that stands for the present contents, and never for any others. Call `end_edition`
  /// with each change to the contents.
  std::uint64_t edition();
  void end_edition() { edition_ = 0; }

  Label label;

private:
  Device* device_;
  HostRange host_;
  std::uint64_t alignment_ = 1;
  Allocation memory_;
  std::byte* data_;
  std::uint64_t edition_ = 0;
};

/// Allocates device memory for the data that `label` names, and fails if memory is short.
Allocation allocate_for(Device& device, Label label, std::size_t bytes, std::size_t alignment, std::size_t skew = 0);

} // namespace ferry::runtime
