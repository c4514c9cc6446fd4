// The last stage: from a finished module to the bytes that a device loads.
#pragma once

#include "Target/Target.h"

namespace ferry {

/// Runs the back end, and then the target's assembler or linker. The back end changes the module as it goes, so the
/// module is of no use afterwards.
llvm::Expected<std::vector<Image>> emitImages(llvm::Module &M, const Architecture &Arch, const ImageOptions &Options);

/// Wraps one image in LLVM's offload binary format. An object file holds several of these, end to end.
std::string packImage(const Image &Packed, const Architecture &Arch, const HostMachine &Host, llvm::StringRef Source);

} // namespace ferry
