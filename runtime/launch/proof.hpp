// Puts a launch to the prover before anything moves.
#pragma once

#include "devices/device.hpp"
#include "launch/placement.hpp"

namespace ferry::runtime {

/// Reads an input of a summary from the argument block.
inline std::int64_t value_of(const abi::Input& input, std::span<const std::uint64_t> block) {
  std::int64_t value = 0;
  std::memcpy(&value, std::as_bytes(block).data() + input.position, input.bytes);
  return value;
}

/// Fails if two indices may collide, or if a check is sure to fail. A launch like one of the kernel's last few is not
/// proved again.
BoundKernel::Proof& prove_launch(BoundKernel& kernel, const abi::Domain& domain, const Reach& reach,
                                 std::span<const std::uint64_t> block);

/// A gather such as `x[list[i]]` may fault as far as `prove_launch` can tell, so each such launch must be waited for.
/// This proves it again with the least and the greatest number in `list`, and returns whether every check then passes.
/// It measures a list only once that has stayed the same for enough launches to repay the cost. The checks stay in the
/// kernel either way.
bool passes_with_its_indices(const BoundKernel& kernel, BoundKernel::Proof& proof, const abi::Domain& domain,
                             const Reach& reach, const Placement& placement);

} // namespace ferry::runtime
