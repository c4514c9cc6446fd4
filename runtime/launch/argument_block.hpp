// Fills in the values that travel with a launch.
#pragma once

#include "devices/device.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

/// Returns where in the host's memory a launch value of the kind `bytes` lies.
inline HostRange range_of(const abi::Value& value, const Reach& reach) {
  const std::uintptr_t begin = reach.objects[value.source] + value.offset;
  return {.begin = begin, .end = begin + value.size};
}

/// Returns the launch's argument block, in the memory that `reach` uses. The leaves must have been placed, and the
/// caller holds the device's lock. The block names the launch's status, so this also begins the launch for the device's
/// `FaultWatch`, and fails if an earlier fault has spoiled memory that the launch uses.
std::pmr::vector<std::uint64_t> fill_argument_block(Device& device, BoundKernel& kernel, const abi::Domain& domain,
                                                    const Reach& reach, const std::byte* partials);

} // namespace ferry::runtime
