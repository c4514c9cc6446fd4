// Runs a launch with one of the variants that reshape its kernel's loops.
#pragma once

#include "launch/argument_block.hpp"
#include "launch/arrangement.hpp"

namespace ferry::runtime {

struct Reshaped {
  const abi::Variant& variant;
  Arrangement arrangement;
};

/// Returns the cheapest such variant that suits the launch, if any. The caller holds the device's lock.
std::optional<Reshaped> choose_reshaped(Device& device, BoundKernel& kernel, const abi::Domain& domain,
                                        std::span<const std::uint64_t> block, abi::Assumptions known);

/// Completes the argument block for the launch's last phase, or for its only one, and returns that phase's grid. Any
/// earlier phases are started first.
const Geometry& lead_up_to_last_phase(Device& device, BoundKernel& kernel, const Reshaped& chosen,
                                      ArgumentBlock& block);

} // namespace ferry::runtime
