// The functions of other files whose effect on the user's arrays is known: allocation, clocks, progress lines, and
// Ferry's own.
#pragma once

#include "Host/Effects.h"

namespace ferry {

std::optional<Effect> effectOfKnownCall(llvm::CallBase &Call, const llvm::Function &Callee);

/// What a function of the C or C++ library is sure to touch, if it may do more as well.
llvm::SmallVector<Touch, 2> someTouchesOf(llvm::CallBase &Call, const llvm::Function &Callee);

/// Those that a program may replace: the global `operator new` and `operator delete`, `malloc` and its kin.
bool isAllocationFunction(const llvm::Function &F);

/// `std::cout`, `std::cerr` and `std::clog`, as far as the module uses them.
llvm::SmallVector<llvm::GlobalVariable *, 3> standardStreams(const llvm::Module &M);

/// Keeps the stream functions and the file's own allocation functions from being inlined, so that they stay
/// recognisable.
void keepKnownCalls(llvm::Module &M);

} // namespace ferry
