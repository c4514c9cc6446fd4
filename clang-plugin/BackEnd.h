// Runs a device's back end so that the compiler survives its failures, and finds the kernel that causes one.
#pragma once

#include "Target/Target.h"

#include "clang/Basic/Diagnostic.h"

namespace ferry {

class BackEnd {
public:
  /// Takes a scheduled module through all the remaining stages for one architecture, and may change the module.
  using Stages = llvm::function_ref<llvm::Expected<std::vector<Image>>(llvm::Module &)>;

  BackEnd(clang::DiagnosticsEngine &Engine, Stages BuildImages) : Engine(Engine), BuildImages(BuildImages) {}

  /// Runs the stages on a copy of the module. A fatal error or a crash also comes back as an error. The module's
  /// context may then be in any state, so the caller must never destroy it.
  llvm::Expected<std::vector<Image>> compile(const llvm::Module &Scheduled);

  /// After a failure, finds by bisection the first kernel that the module cannot be compiled with. `Entries` has the
  /// symbols of each kernel's entries. Returns nothing if the module fails even without any kernel.
  std::optional<size_t> blame(const llvm::Module &Scheduled, llvm::ArrayRef<std::vector<std::string>> Entries);

private:
  clang::DiagnosticsEngine &Engine;
  Stages BuildImages;
};

} // namespace ferry
