// A device pass without a parse. Most source means the same for a device as for the host, so Clang can emit its kernels
// from the host's AST, with a device's settings and its way of passing arguments.
#pragma once

#include "DeviceParse/DevicePass.h"

namespace ferry {

/// Returns null if a parse for the target might give other code, or in any other doubt. It reports nothing.
std::unique_ptr<DeviceUnit> emitFromHostTree(clang::CompilerInstance &Host, const Target &For, const Options &Chosen,
                                             llvm::ArrayRef<HostKernel> Wanted);

} // namespace ferry
