// Lowers `printf` and its kin. The kernel only sends words to the host, which does the formatting.
//
//   printf("%d\n", n)     becomes     print_word(number of the format); print_word(n)
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Finding.h"
#include "Kernel/Kernel.h"

namespace ferry {

bool isPrinting(const llvm::Function &Callee);

/// Returns the kernel's formats, in the order of their numbers. The new calls are not yet inlined.
PrintFormats lowerPrintf(const KernelCode &Code, Findings &Found);

} // namespace ferry
