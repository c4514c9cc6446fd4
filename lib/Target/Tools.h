// The programs that finish an image: lld, and NVIDIA's ptxas where it is installed.
#pragma once

#include "Target/Target.h"

#include "llvm/Support/Error.h"

#include <vector>

namespace ferry {

/// Where a CUDA toolkit may be: `CUDA_HOME` or `CUDA_PATH` if set, and otherwise beside `ptxas` or in the usual place.
std::vector<std::string> cudaRoots();

/// A cubin; or nothing, if there is no ptxas or it does not know the architecture.
llvm::Expected<std::optional<std::string>> assemblePtx(llvm::StringRef Ptx, const Architecture &Arch, bool HasLines);

/// A shared object with no undefined symbol.
llvm::Expected<std::string> linkSharedObject(llvm::StringRef Object, abi::Family Family);

} // namespace ferry
