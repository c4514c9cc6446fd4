// Settles on the device what the prover has left in doubt: whether the indices of a launch write distinct elements.
#pragma once

#include "devices/device.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

struct InspectedLaunch {
  Device& device;
  BoundKernel& kernel;
  const abi::Domain& domain;
  const Reach& reach;
  const Proof& proof;
  std::span<const prover::Alias> aliases;
  std::span<std::uint64_t> block; ///< The complete argument block.
};

/// Fails if two indices collide. It runs the kernel's inspector, unless that has passed with the same data. All that
/// the launch reads must be on the device, and the caller holds the thread's lock and the device's.
void inspect(const InspectedLaunch& launch, LazyTransfers& lazy);

/// Queues the inspector without waiting, and changes the block so that the general variant reports a collision as its
/// fault, in place of its work. The result must last until that is launched.
Allocation queue_inspection(const InspectedLaunch& launch);

} // namespace ferry::runtime
