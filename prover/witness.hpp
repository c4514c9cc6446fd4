// Tells the collisions that are certain from those that the prover merely could not rule out.
#pragma once

#include "prover/prover.hpp"

namespace ferry::prover {

/// Proves a launch whose caller has vouched that its indices are independent. The answer has a collision only if two
/// indices are found that are sure to make it, or if Ferry's own rewriting of the kernel depends on there being none.
Answer prove_vouched(const Question& question);

} // namespace ferry::prover
