// Small questions about the values and accesses of a bound kernel, and ways to compute with its indices.
#pragma once

#include "Kernel/Announcement.h"
#include "Kernel/Kernel.h"

namespace ferry {

/// Whether a value follows from launch values alone, and so is the same for all indices.
bool isUniform(const llvm::Value *V);
/// The same, but it may also come from memory at such addresses, as `position[0]` does.
bool isUniformButForLoads(const llvm::Value *V);
/// Whether it follows from launch values and indices alone.
bool isRegular(const llvm::Value *V);
/// Computes a regular value once more, at the builder's place.
llvm::Value *recompute(llvm::Value *Regular, llvm::IRBuilderBase &Builder);
/// Whether two values are computed in the same way from the same things, which may include arrays that are only read.
bool isSameValue(llvm::Value *A, llvm::Value *B, const KernelArguments &Arguments);

/// Reads a launch value that is a 64-bit number. `Source` is the dimension or the leaf that it describes.
llvm::Value *factOfLaunch(Kernel &K, abi::ValueKind Kind, uint32_t Source, llvm::IRBuilderBase &Builder);
/// How many indices come before the current one in the serial loop.
llvm::Value *placeInSerialOrder(Kernel &K, llvm::IRBuilderBase &Builder);
llvm::Value *isLastIndex(Kernel &K, llvm::IRBuilderBase &Builder);

} // namespace ferry
