// The quick proof, which clears the usual launch in a tenth of the time that `prove` takes, and with no call to the
// heap.
#pragma once

#include "prover/prover.hpp"

namespace ferry::prover {

/// No two indices collide, and every hoisted check passes.
struct Clearance {
  bool may_fail = false; ///< A check that is not hoisted may fail, depending on data.
};

/// Returns nothing if there is any doubt, which only `prove` can settle. It never refuses a launch itself.
std::optional<Clearance> clear_quickly(const Question& question);

} // namespace ferry::prover
