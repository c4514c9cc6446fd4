#pragma once

#include "devices/device.hpp"

namespace ferry::runtime {

/// A device's copy of a range of host memory. Its methods, and its destructor, need the device's lock.
class Mirror {
public:
  /// Allocates, and fails if memory is short. It copies nothing.
  Mirror(Device& device, HostRange host, std::uint64_t alignment, Label label);
  /// For memory that is on the device alone, and so stands for itself. `memory` is empty if someone else owns it.
  Mirror(Device& device, HostRange range, Allocation memory, Label label);

  void upload(HostRange part) const { device_->copies().upload(translate(part.begin), part, label); }
  /// The same, if nothing has used this mirror yet. The copy may then overtake the kernels in the queue.
  void upload_first(HostRange part) const {
    device_->copies().upload(translate(part.begin), part, label, memory_.was_idle());
  }
  void download(HostRange part) const { device_->copies().download(part, translate(part.begin), label); }

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] HostRange host() const { return host_; }
  [[nodiscard]] std::uint64_t alignment() const { return alignment_; }
  [[nodiscard]] std::byte* translate(std::uintptr_t host) const { return data_ + (host - host_.begin); }

  /// A number that no other contents ever have. `end_edition` must come with each change to them.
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

/// Fails if memory is short.
Allocation allocate_for(Device& device, Label label, std::size_t bytes, std::size_t alignment, std::size_t skew = 0);

} // namespace ferry::runtime
