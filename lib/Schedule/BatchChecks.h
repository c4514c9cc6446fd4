#pragma once

namespace llvm {
class Function;
}

namespace ferry {

/// A load cannot start before the check above it, so a gather with a check on each subscript waits for one load at a
/// time. This makes each run of checks that do not depend on the loads between them into one branch ahead of those
/// loads. The fault that is reported stays the same; only stores before it may be left out, which are unspecified.
void batchChecks(llvm::Function &Optimized);

} // namespace ferry
