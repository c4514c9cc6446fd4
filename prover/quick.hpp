// The usual launch, proved in a tenth of the time that `prove` takes, and with no call to the heap.
#pragma once

#include "prover/prover.hpp"

namespace ferry::prover {

/// No two indices collide, and every hoisted check passes.
struct Clearance {
  bool may_fail = false; ///< Another check, which depends on data.
};

/// Nothing if in any doubt, which only `prove` can settle.
std::optional<Clearance> clear_quickly(const Question& question);

} // namespace ferry::prover
