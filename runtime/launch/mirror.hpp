#pragma once

#include "devices/device.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

/// A device's copy of a range of host memory. Its methods, and its destructor, need the device's lock.
class Mirror {
public:
  /// Allocates, and fails if memory is short. It copies nothing.
  Mirror(Device& device, const LeafGroup& group, const abi::CallSite& site);

  void upload() const;
  void download() const;

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const LeafGroup& group() const { return group_; }
  [[nodiscard]] const abi::CallSite& site() const { return *site_; }
  [[nodiscard]] std::byte* translate(std::uintptr_t host) const { return memory_.data() + (host - group_.host.begin); }

private:
  Device* device_;
  LeafGroup group_;
  const abi::CallSite* site_;
  Allocation memory_;
};

} // namespace ferry::runtime
