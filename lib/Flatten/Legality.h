#pragma once

#include "Kernel/Kernel.h"

namespace ferry {

/// Reports the code in a flattened kernel that no device can run, so that no back end or linker has to.
void checkLegality(Kernel &K);

/// A class's table of virtual functions and virtual bases, or one that serves while an object is constructed.
inline bool isVirtualTable(const llvm::GlobalValue &Global) {
  return Global.getName().starts_with("_ZTV") || Global.getName().starts_with("_ZTC");
}

} // namespace ferry
