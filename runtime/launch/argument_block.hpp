// Fills in the values that travel with a launch.
#pragma once

#include "devices/device.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

/// Where a value of the kind `bytes` lies.
inline HostRange range_of(const abi::Value& value, const Reach& reach) {
  const std::uintptr_t begin = reach.objects[value.source] + value.offset;
  return {.begin = begin, .end = begin + value.size};
}

/// The leaves have their places. It needs the device's lock.
struct ArgumentBlock {
  Device& device;
  const BoundKernel& kernel;
  const abi::Domain& domain;
  const Reach& reach;
  const std::byte* partials;
  std::uint64_t stack_limit;

  /// It begins the launch, and fails if a fault has spoiled what that uses.
  void fill(std::span<std::uint64_t> block) const;

private:
  [[nodiscard]] std::uintptr_t device_address(HostRange host) const;
  [[nodiscard]] std::uintptr_t address_of(const ReachedLeaf& reached) const;
  [[nodiscard]] std::uint64_t distance_of(const abi::Value& value) const;
  [[nodiscard]] std::uint64_t word_for(const abi::Value& value, const void* status) const;
  void store_bytes(const abi::Value& value, std::byte* to) const;
};

} // namespace ferry::runtime
