// Puts a launch to the prover before anything moves.
#pragma once

#include "devices/device.hpp"
#include "launch/reach.hpp"

namespace ferry::runtime {

/// An input of a summary, from the argument block.
inline std::int64_t value_of(const abi::Input& input, std::span<const std::uint64_t> block) {
  std::int64_t value = 0;
  std::memcpy(&value, std::as_bytes(block).data() + input.position, input.bytes);
  return value;
}

/// Fails if two indices may collide, or if a check is sure to fail. A launch like one of the kernel's last few is not
/// proved again.
const BoundKernel::Proof& prove_launch(BoundKernel& kernel, const abi::Domain& domain, const Reach& reach,
                                       std::span<const std::uint64_t> block);

} // namespace ferry::runtime
