// Under -g, turns the locations that the analysis works with into line tables for debuggers and profilers.
#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace llvm {
class Module;
}

namespace ferry {

/// Names each source file as the host's debug information does. `Folder` is where the compiler runs.
void placeSourceFiles(llvm::Module &M, llvm::StringRef Folder, llvm::function_ref<std::string(llvm::StringRef)> Remap);

/// Has the back end emit line tables for a scheduled module. Does nothing if the module has no source locations.
void completeSourceLines(llvm::Module &M);

} // namespace ferry
