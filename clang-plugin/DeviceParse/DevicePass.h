// Compiles the source again, for one family of devices, inside the host's compiler process.
#pragma once

#include "DeviceParse/Constants.h"
#include "Launches/LayoutBuilder.h"
#include "Options.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <map>

namespace clang {
class CompilerInstance;
}

namespace ferry {

struct HostKernel;

struct DeviceEntry {
  std::string Thread, Body; ///< The names of functions in the module.
  const TypeLayout *Root = nullptr;
};

/// What is left of a device pass once its AST is gone.
struct DeviceUnit {
  llvm::LLVMContext Context;
  std::unique_ptr<llvm::Module> Module;
  LayoutStore Layouts;
  SourceFiles Files;
  std::map<std::string, std::vector<DeviceEntry>> Entries; ///< By the keys of `identifyLaunches`.
  /// A copy of NVIDIA's module, made over for the CPU device, if nothing in the source could tell the two apart.
  std::unique_ptr<llvm::Module> ForCpu;

  [[nodiscard]] bool hasPartnerFor(const HostKernel &K) const;
};

/// Null after errors, which it reports. Otherwise each of `Wanted` has its entry, and the constants agree.
std::unique_ptr<DeviceUnit> runDevicePass(clang::CompilerInstance &Host, const Target &For, const Options &Chosen,
                                          llvm::ArrayRef<HostKernel> Wanted, HostConstants &Constants,
                                          Reporter &Report);

} // namespace ferry
