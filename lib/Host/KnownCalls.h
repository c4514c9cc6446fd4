// The functions of other files whose effect on the user's arrays is known: allocation, strings, streams, MPI's, and
// Ferry's own. CLibrary.h has the C library's.
#pragma once

#include "Host/Effects.h"

namespace ferry {

/// Returns nothing unless all that the call does is known.
std::optional<Effect> effectOfKnownCall(llvm::CallBase &Call, const llvm::Function &Callee);

/// Whether a program may replace the function: the global `operator new` and `operator delete`, `malloc` and its kin.
bool isAllocationFunction(const llvm::Function &F);

/// Keeps the stream functions and the file's own allocation functions from being inlined, so that they stay
/// recognisable.
void keepKnownCalls(llvm::Module &M);

} // namespace ferry
