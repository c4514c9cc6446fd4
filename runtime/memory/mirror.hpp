// The device's copy of a range of host memory, which shelves, handles and `offload_args` all build on.
#pragma once

#include "devices/device.hpp"
#include "memory/atlas.hpp"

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
  [[nodiscard]] const Atlas* atlas() const { return nullptr; }
  [[nodiscard]] bool contains(HostRange part) const { return host_.contains(part); }
  /// Returns the device address for a host address. If that lies outside the range, so does the result.
  [[nodiscard]] std::byte* translate(std::uintptr_t host) const {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(data_) + (host - host_.begin));
  }

  /// Returns a part's edition: a number that stands for its present contents, and never for any others. Call
  /// `end_editions` with each change to the contents.
  std::uint64_t edition(HostRange part);
  void end_editions(HostRange changed) {
    if (!editions_.empty())
      std::erase_if(editions_, [&](const auto& known) { return known.first.overlaps(changed); });
  }

  Label label;

private:
  Device* device_;
  HostRange host_;
  std::uint64_t alignment_ = 1;
  Allocation memory_;
  std::byte* data_;
  std::vector<std::pair<HostRange, std::uint64_t>> editions_;
};

/// Allocates device memory for the data that `label` names, and fails if memory is short.
Allocation allocate_for(Device& device, Label label, std::size_t bytes, std::size_t alignment, std::size_t skew = 0);

} // namespace ferry::runtime
