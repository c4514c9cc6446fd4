// Runs the external programs that finish an image: lld, and a vendor's assembler.
#pragma once

#include "Target/Target.h"

namespace ferry {

/// Runs `Program INPUT -o OUTPUT Options...` in a temporary folder, and returns the contents of OUTPUT. INPUT is a file
/// called `InputName` that holds `Input`. If the program fails, the error has what it printed.
llvm::Expected<std::string> runTool(llvm::StringRef Program, llvm::ArrayRef<std::string> Options, llvm::StringRef Input,
                                    llvm::StringRef InputName);

/// Links an object file into a shared object that has no undefined symbol, and returns that as the only image.
llvm::Expected<std::vector<Image>> linkSharedObject(llvm::StringRef Object, llvm::StringRef Extension,
                                                    llvm::ArrayRef<std::string> LinkerOptions);

/// Returns the path of one of libclc's files: the tarball's own, beside the plugin, or else the system's.
std::string libclcPath(llvm::StringRef Name);

} // namespace ferry
