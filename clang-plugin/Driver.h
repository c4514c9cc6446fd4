#pragma once

#include "Host/Embed.h"
#include "Options.h"

namespace clang {
class CompilerInstance;
class FunctionDecl;
} // namespace clang

namespace ferry {

/// All that Ferry does at the end of a translation unit: checks the launches, runs a pass for each family of devices,
/// and builds the images. `Declared` are the functions marked `[[ferry::kernel]]`.
/// The result is empty if the file makes no use of Ferry, has errors, or is only being checked.
Embedding compileLaunches(clang::CompilerInstance &Host, const Options &Chosen,
                          llvm::ArrayRef<const clang::FunctionDecl *> Declared);

} // namespace ferry
