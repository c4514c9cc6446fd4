// Has functions return large objects through memory.
//
// For NVIDIA's GPUs, Clang returns any struct as one value, which LLVM then takes apart number by number. An array of
// thousands would become as many instructions at each call, and cost quadratic time in later passes.
#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace ferry {

/// Such a function gets a last parameter, which points to the place for its result. It keeps its name.
void returnLargeResultsInMemory(llvm::Module &M);

} // namespace ferry
