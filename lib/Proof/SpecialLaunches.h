#pragma once

#include "Proof/Samples.h"

namespace ferry {

/// Drops the collisions that a launch with special values avoids: small ones, as for `y[16*i + t]` with `t < n`, or
/// those that the kernel tests for. A launch does not count if it merely leaves out the work, by an empty loop or by a
/// limit on the index, but it does if a condition on its values alone turns an access off.
void dropAvoidable(const Kernel &K, std::vector<prover::Collision> &Collisions);

} // namespace ferry
