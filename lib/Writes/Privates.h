// Gives each index its own copy of a variable that is declared outside the kernel, but written before it is read.
//
//   int j;                                       [&](int i) {
//   [&](int i) {                   becomes         int own;
//     for (j = 0; j < m; ++j)                      for (own = 0; own < m; ++own) ...
//       ...                                        j = own;
//
// What is left is one store at the end of each index. SharedWrites.h then lets the serial loop's last one win.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Signature.h"

namespace ferry {

/// The kernel must not be bound yet. Each store that is left gets `VariableMetadata`. Returns whether it has found
/// a new such variable.
bool makeVariablesPrivate(const KernelSignature &Signature, const KernelCode &Code);

} // namespace ferry
