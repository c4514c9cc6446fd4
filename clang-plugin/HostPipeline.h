// Ferry's passes in the optimisation of the host's code.
#pragma once

#include "Host/Embed.h"
#include "Options.h"

namespace clang {
class CompilerInstance;
}

namespace ferry {

bool hasLazyTransfers(const clang::CompilerInstance &Host, const Options &Chosen);

/// `Data` is filled at the end of the file, and read by the passes after the AST is gone.
void addHostPasses(clang::CompilerInstance &Host, const Options &Chosen, const std::shared_ptr<const Embedding> &Data);

} // namespace ferry
