// Compiles the source again, for one family of devices, inside the host's compiler process.
#pragma once

#include "LayoutBuilder.h"
#include "Options.h"

#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <map>

namespace clang {
class CompilerInstance;
}

namespace ferry {

struct DeviceEntry {
  llvm::Function *Thread = nullptr;
  llvm::Function *Body = nullptr;
  const TypeLayout *Root = nullptr;
};

/// What is left of a device pass once its AST is gone.
struct DeviceUnit {
  llvm::LLVMContext Context;
  std::unique_ptr<llvm::Module> Module;
  LayoutStore Layouts;
  SourceFiles Files;
  std::map<std::string, std::vector<DeviceEntry>> Entries; ///< By the keys of `identifyLaunches`.
};

/// Null after errors, which it reports.
std::unique_ptr<DeviceUnit> runDevicePass(clang::CompilerInstance &Host, abi::Family Family, const Options &Chosen,
                                          Reporter &Report);

llvm::StringRef familyName(abi::Family Family);

} // namespace ferry
