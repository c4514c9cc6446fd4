// Lets arrays stay on a device between plain launches. This pass runs last, on the loads and stores that will really
// happen, and leaves the question of which array each one touches to the runtime, so it needs no alias analysis. The
// same guards serve the accesses to staged data which the borrow checker cannot see.
#pragma once

#include "Host/Effects.h"
#include "Kernel/Finding.h"
#include "ferry/abi/host_code.hpp"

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

struct HostPassOptions {
  bool IsLazy = true; ///< If not, this file's launches bring their arrays back at once. Its guards serve all the same.
  /// For the file's record. They are filled in before the passes run.
  std::shared_ptr<const std::vector<abi::DefinitionHash>> Definitions;
  std::function<void(const LazyRemark &)> Explain;
};

/// Adds the passes to the host's pipeline.
void addLazyTransfers(llvm::PassBuilder &Builder, const HostPassOptions &Options);

} // namespace ferry
