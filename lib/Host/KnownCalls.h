// The functions of other files whose effect on the user's arrays is known: allocation, clocks, progress lines, and
// Ferry's own.
#pragma once

#include "Host/Effects.h"

namespace ferry {

/// Returns nothing unless all that the call does is known.
std::optional<Effect> effectOfKnownCall(llvm::CallBase &Call, const llvm::Function &Callee);

/// For any other function of the C or C++ library, returns what it is sure to touch. It may touch more.
llvm::SmallVector<Touch, 2> someTouchesOf(llvm::CallBase &Call, const llvm::Function &Callee);

/// Whether a program may replace the function: the global `operator new` and `operator delete`, `malloc` and its kin.
bool isAllocationFunction(const llvm::Function &F);

/// Returns those of `std::cout`, `std::cerr` and `std::clog` that the module uses.
llvm::SmallVector<llvm::GlobalVariable *, 3> standardStreams(const llvm::Module &M);

/// Keeps the stream functions and the file's own allocation functions from being inlined, so that they stay
/// recognisable.
void keepKnownCalls(llvm::Module &M);

} // namespace ferry
