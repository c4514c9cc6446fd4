// OpenCL's address spaces and built-in functions, as LLVM's SPIR-V back end knows them.
#pragma once

#include "llvm/IR/IRBuilder.h"

namespace ferry::spirv {

/// Until `assignAddressSpaces` has run, 0 is the generic space, as it is for every target.
inline constexpr unsigned PrivateSpace = 0, GlobalSpace = 1, LocalSpace = 3, GenericSpace = 4;

/// SPIR-V's numbers for the threads that an operation concerns.
inline constexpr unsigned DeviceScope = 1, WorkGroupScope = 2;
/// SPIR-V's number for an ordering of both global and local memory.
unsigned semanticsOf(llvm::AtomicOrdering Ordering);

/// Calls a function of OpenCL C, or the SPIR-V instruction NAME as "__spirv_NAME". Integers count as unsigned, and a
/// pointer leads to a `Pointee`.
llvm::CallInst *callBuiltin(llvm::IRBuilderBase &Builder, const llvm::Twine &Name, llvm::Type *Result,
                            llvm::ArrayRef<llvm::Value *> Arguments, llvm::Type *Pointee = nullptr);

} // namespace ferry::spirv
