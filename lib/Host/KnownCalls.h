// The functions of other files whose effect on the user's arrays is known: allocation, clocks, progress lines, and
// Ferry's own.
#pragma once

#include "Host/Effects.h"

namespace ferry {

std::optional<Effect> effectOfKnownCall(llvm::CallBase &Call, const llvm::Function &Callee);

/// `std::cout`, `std::cerr` and `std::clog`, as far as the module uses them.
llvm::SmallVector<llvm::GlobalVariable *, 3> standardStreams(const llvm::Module &M);

/// Keeps the stream functions recognisable. Inlined, they would leave virtual calls.
void keepStreamCalls(llvm::Module &M);

} // namespace ferry
