// Keeps the compiler from refusing a kernel that races with ordinary values, but is meant for special ones.
#pragma once

#include "Proof/Samples.h"

namespace ferry {

/// Drops each collision that some launch with special values avoids. Those are small numbers, as `y[16*i + t]` with
/// `t < n` needs, and the numbers that the kernel tests for.
///
/// A launch does not count if it avoids the collision only by doing no work, through an empty loop or a limit on the
/// index. It does count if a condition on its values alone turns one of the accesses off.
void dropAvoidable(const Kernel &K, std::vector<prover::Collision> &Collisions);

} // namespace ferry
