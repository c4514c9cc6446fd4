// Lets arrays stay on a device between plain launches. It runs last, on the loads and stores that will really happen,
// and leaves the question of which array each one touches to the runtime, so it needs no alias analysis.
// In a file that stages data, the same guards serve the accesses to that data which the borrow checker cannot see.
#pragma once

#include "Host/Effects.h"
#include "Kernel/Finding.h"

#include <functional>

namespace llvm {
class PassBuilder;
}

namespace ferry {

struct LazyRemark {
  std::optional<Obstacle> Why; ///< Nothing for a launch whose arrays stay.
  std::string Subject;
  CallChain Where;
};

/// Unless `IsLazy`, it adds only the guards for staged data.
void addLazyTransfers(llvm::PassBuilder &Builder, bool IsLazy,
                      const std::function<void(const LazyRemark &)> &Explain = nullptr);

} // namespace ferry
