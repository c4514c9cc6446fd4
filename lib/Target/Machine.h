// What the stages `optimize` and `emit` both need in order to run LLVM's passes for an architecture.
#pragma once

#include "Target/Target.h"

#include "llvm/Target/TargetMachine.h"

namespace ferry {

std::unique_ptr<llvm::TargetMachine> createMachine(const Architecture &Arch, const HostMachine &Host);

/// Runs `Work`, and returns the errors that LLVM's passes report meanwhile. LLVM's own handler would end the compiler.
llvm::Error collectErrors(llvm::LLVMContext &Context, llvm::function_ref<llvm::Error()> Work);

} // namespace ferry
