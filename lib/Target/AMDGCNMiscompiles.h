// The ways around what LLVM 22's back end for AMD's GPUs compiles wrongly. The emulator's tests show each fault.
#pragma once

#include "Target/Target.h"

namespace ferry {

/// On the architectures whose stack pointer counts the bytes of one thread, `stacksave` still divides it by the size of
/// a warp, so recursion would overrun the stack long before its check noticed. This multiplies again.
void rescaleStackPointer(llvm::Function &F, llvm::StringRef Arch);

/// With this feature, four products of bytes become one instruction even in a sum of 64 bits, which loses its upper
/// half.
inline constexpr llvm::StringLiteral UnsoundFeaturesOff = "-dot7-insts";

/// Adds one of the back end's passes, unless it is unsound, and with whatever must come before it to make it sound.
void addPassIfSound(std::unique_ptr<llvm::Pass> Next, llvm::function_ref<void(llvm::Pass *)> Add);

} // namespace ferry
