// Derives the compiler's settings for a device pass from those of the host's compilation.
#pragma once

#include "Options.h"

#include <memory>

namespace clang {
class CompilerInvocation;
class Preprocessor;
class TargetInfo;
} // namespace clang

namespace ferry {

/// This macro is defined while kernels may yet be emitted from the parse: in a device pass, and in the host's for as
/// long as the source reads alike. A precompiled header thus carries the answer, and one made without the plugin says
/// no.
inline constexpr llvm::StringLiteral KernelsMacro = "__ferry_emits_kernels";

HostMachine hostMachineOf(const clang::TargetInfo &Host);

/// Whether a device pass lacks this macro even if the host has it, as it does those of the host's vector units.
bool isHostsOwnMacro(llvm::StringRef Name);

/// Returns the invocation of a device pass. It keeps the settings that give the source its meaning (language, macros,
/// search paths), and drops those that only shape the host's code (optimisation, sanitizers, hardening, OpenMP).
std::shared_ptr<clang::CompilerInvocation> deviceInvocation(const clang::CompilerInvocation &Host,
                                                            const clang::Preprocessor &HostMacros, const Target &For,
                                                            const Options &Chosen);

/// The device pass sees the host's `_OPENMP` but ignores OpenMP's pragmas, without which <omp.h> would declare one
/// function in three ways. This hides the macro from that header.
void hideOpenMPFromItsHeader(clang::Preprocessor &Device);

} // namespace ferry
