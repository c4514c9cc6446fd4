// Makes the addresses of a stencil cheap to compute.
#pragma once

#include "Loops/Draft.h"

namespace ferry {

/// Where several accesses differ only by launch values, this computes what they have in common once. LLVM would
/// multiply each one's 64-bit subscripts out anew, which on a GPU takes longer than the load.
void shareAddresses(Draft &D);

} // namespace ferry
