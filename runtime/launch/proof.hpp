// Puts a launch to the prover before anything moves.
#pragma once

#include "devices/device.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

/// Fails if two indices may collide, or if a check is sure to fail. A launch like one of the kernel's last few is not
/// proved again.
const BoundKernel::Proof& prove_launch(BoundKernel& kernel, const abi::Domain& domain, const Reach& reach,
                                       std::span<const std::uint64_t> block);

} // namespace ferry::runtime
