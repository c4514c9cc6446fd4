// Runs the pipeline for each target that the options name, and tells the user what it finds.
#pragma once

#include "Launches/HostManifest.h"
#include "Options.h"

namespace clang {
class CompilerInstance;
}

namespace ferry {

/// Parses the source again for each target, and adds its kernels' plans to the manifest. Returns all images, end to
/// end. It does nothing once an error has been reported.
std::string compileForDevices(clang::CompilerInstance &Host, const Options &Chosen, llvm::ArrayRef<Site> Sites,
                              HostManifest &Manifest, Reporter &Report);

/// Under `-fsyntax-only`, kernels are proved but no code is generated.
bool isOnlyChecking(const clang::CompilerInstance &Host);

/// A path as `__FILE__` would have it, so that `-ffile-prefix-map` keeps the build's folder out of the object.
std::string remappedPath(const clang::CompilerInstance &Host, llvm::StringRef Path);

} // namespace ferry
