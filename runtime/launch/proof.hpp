// Puts a launch to the prover before anything moves.
#pragma once

#include "devices/device.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

/// Fails if two indices may collide, or if a check is sure to fail. Returns whether every hoisted check is proved to
/// pass. A launch like one of the kernel's last few is not proved again.
bool prove_launch(BoundKernel& kernel, const abi::Domain& domain, const Reach& reach,
                  std::span<const std::uint64_t> block);

} // namespace ferry::runtime
