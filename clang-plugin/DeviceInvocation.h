#pragma once

#include "Options.h"

#include <memory>

namespace clang {
class CompilerInstance;
class CompilerInvocation;
} // namespace clang

namespace ferry {

HostMachine hostMachineOf(const clang::CompilerInstance &Host);

/// The host's compilation, turned to a family of devices. It keeps what gives the source its meaning (language, macros,
/// search paths), and drops what shapes the host's code (optimisation, sanitizers, hardening, OpenMP).
std::shared_ptr<clang::CompilerInvocation> deviceInvocation(clang::CompilerInstance &Host, abi::Family Family,
                                                            const Options &Chosen);

} // namespace ferry
