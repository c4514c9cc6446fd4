// Lets arrays stay on a device between plain launches. This pass runs last, on the loads and stores that will really
// happen, and leaves the question of which array each one touches to the runtime, so it needs no alias analysis. In a
// file that stages data, the same guards serve the accesses to that data which the borrow checker cannot see.
#pragma once

#include "Host/Effects.h"
#include "Kernel/Finding.h"

#include <functional>

namespace llvm {
class PassBuilder;
}

namespace ferry {

/// Tells the user whether a launch's arrays stay on the device, and what brings them back.
struct LazyRemark {
  std::optional<Obstacle> Why; ///< This is empty for a launch whose arrays stay.
  std::string Subject;         ///< The function that is called, or else the one that holds the instruction.
  CallChain Where;
};

/// Adds the passes to the host's pipeline. Unless `IsLazy`, they add only the guards for staged data.
void addLazyTransfers(llvm::PassBuilder &Builder, bool IsLazy,
                      const std::function<void(const LazyRemark &)> &Explain = nullptr);

} // namespace ferry
