// Precompiles the host's precompiled header for a device too, so that the files which share it parse it once.
//
// The first device pass that needs it stores it beside the host's, where it lasts until that is made again.
#pragma once

#include <string>

namespace clang {
class CompilerInstance;
class CompilerInvocation;
} // namespace clang

namespace ferry {

/// Returns the file for a device pass with these settings. It is empty if the pass must read the header's source: if
/// the host has no such header, if its folder cannot be written, or if the source has errors or tests a device's
/// macros, which a pass must see for itself (see Choices.h).
std::string precompiledForDevice(clang::CompilerInstance &Host, const clang::CompilerInvocation &Device);

} // namespace ferry
