// Lets arrays stay on a device between plain launches. It runs last, on the loads and stores that will really happen,
// and leaves the question of which array each one touches to the runtime, so it needs no alias analysis.
#pragma once

#include "Analysis/Finding.h"
#include "Host/Effects.h"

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

void addLazyTransfers(llvm::PassBuilder &Builder, const std::function<void(const LazyRemark &)> &Explain = nullptr);

} // namespace ferry
