// Works around a fault in NVIDIA's assembler by rewriting the text of PTX.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace ferry {

/// Gives each store in PTX a register of its own width:
///
///     st.global.b32 [p], %rd1;   =>   { .reg .b32 narrow0; cvt.u32.u64 narrow0, %rd1; st.global.b32 [p], narrow0; }
///
/// PTX says that a store from a wider register keeps the low bits, and LLVM relies on it. But where a floating-point
/// instruction wrote that register, NVIDIA's assembler (13.0) converts the number to an integer instead.
std::string withoutNarrowStores(llvm::StringRef Ptx);

} // namespace ferry
