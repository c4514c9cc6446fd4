// What the plugin hands to the pipeline for one target.
#pragma once

#include "Kernel/Finding.h"
#include "Kernel/Kernel.h"

namespace ferry {

/// Launches that follow each other in the source, as positions in the list of call sites.
using SiteRun = std::vector<uint32_t>;

struct DeviceModule {
  llvm::Module *IR = nullptr;
  SourceFiles Files;
  std::vector<Kernel> Kernels;
  std::vector<abi::CallSite> Sites;
  std::vector<SiteRun> Sequences; ///< The launches that may be fused.
};

} // namespace ferry
