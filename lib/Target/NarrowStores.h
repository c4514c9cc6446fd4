#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace ferry {

/// Gives each store in PTX a register of its own width.
///
/// PTX says that a store from a wider register keeps the low bits, and LLVM relies on it. But where a floating-point
/// instruction wrote that register, NVIDIA's assembler (13.0) converts the number to an integer instead.
std::string withoutNarrowStores(llvm::StringRef Ptx);

} // namespace ferry
