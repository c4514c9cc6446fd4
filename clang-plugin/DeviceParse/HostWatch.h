// Watches the host's preprocessor, so that its AST can serve devices too (see HostTree.h).
#pragma once

#include "Target/Target.h"

namespace clang {
class Preprocessor;
} // namespace clang

namespace ferry {

/// Must be called before the host reads any source. From then on, libstdc++'s assertions are in the AST even if they
/// are turned off. They stand under the constant `__ferry_in_kernel`, which is false, so the host's code is unchanged.
void watchHost(clang::Preprocessor &Host);

/// Whether a device pass would have read the same code as the host has, as far as macros go. Libraries in system
/// headers are the caller's concern. When this is called on a header that is being precompiled, its users get the
/// answer too.
bool readsAlikeForDevices(clang::Preprocessor &Host);

/// Whether the source has so far asked for one of that target's macros, defined or not.
bool testsMacrosOf(const Target &For, const clang::Preprocessor &Macros);
/// The same for `FERRY_DEVICE_PASS` and the macros of all targets.
bool testsDeviceMacros(const clang::Preprocessor &Macros);

} // namespace ferry
