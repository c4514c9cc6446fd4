// Reduces an entry to the small part of LLVM's IR that its SPIR-V back end translates faithfully and that every OpenCL
// device takes: single numbers of the usual types, aligned accesses, addresses in bytes, and OpenCL's functions.
//
// Outside that part, the back end of LLVM 22 often aborts or writes wrong code without a word. So what no step has
// removed is refused. Each step below has a file of its own, and they are in the order in which they first run.
#pragma once

#include "llvm/IR/PassManager.h"

namespace ferry::spirv {

/// Does all the steps for each entry.
void legalize(llvm::Module &M);

/// Leaves no call of a function that has a body.
void unfoldRecursion(llvm::Function &Entry);

/// Leaves no value that is a struct or an array.
void splitAggregates(llvm::Function &F);
/// Leaves no vector. The back end knows only some lengths, and a GPU's lanes work on single numbers in any case.
void splitVectors(llvm::Function &F, llvm::FunctionAnalysisManager &Analyses);

/// Writes out the intrinsics for which OpenCL has no function with the same meaning.
void expandIntrinsics(llvm::Function &F);
/// Writes out copies and fills of memory.
void expandTransfers(llvm::Function &F);

/// Makes each variable an array of words, and each address an offset in bytes from another. The entry gets shared
/// variables of its own. Then gives each pointer the address space of OpenCL's that it is known to be in, or else the
/// generic one.
void assignAddressSpaces(llvm::Function &Entry, llvm::FunctionAnalysisManager &Analyses);

/// Turns atomic operations into OpenCL's, which take only words of 32 and 64 bits in global or local memory.
void lowerAtomics(llvm::Function &F);
/// Cuts loads and stores into pieces of 1, 2, 4 or 8 bytes that are aligned to their sizes.
void splitAccesses(llvm::Function &F);
/// Keeps `_Float16` and `__bf16` as their bits, and computes with them as `float`. Few devices have those types.
void widenShortFloats(llvm::Function &F);
/// Keeps each integer whose width is not 1, 8, 16, 32 or 64 in words of 64 bits.
void splitOddIntegers(llvm::Function &F);

/// Rewrites the last forms that the back end gets wrong, and refuses anything that is not known to work.
void keepToSubset(llvm::Function &F);

/// Has each pointer lead to bytes wherever it is used, so that the back end need not guess its type.
void pointToBytes(llvm::Function &F);

/// Replaces an instruction's constant expressions by instructions. `Visit` sees each use of a global variable there.
void expandConstants(llvm::Instruction &I, llvm::function_ref<void(llvm::Use &)> Visit = {});

/// Stops the compilation, with an error that shows the value.
[[noreturn]] void refuse(const llvm::Value &What);

} // namespace ferry::spirv
