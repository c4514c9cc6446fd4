// Spells a kernel's summary as nested conditions, loops, checks and accesses.
#pragma once

#include "Kernel/Kernel.h"

namespace ferry {

/// A launch value in a few words, such as `count(y)`.
std::string spellValue(const abi::Value &Record, llvm::ArrayRef<abi::Leaf> Leaves,
                       const std::vector<std::string> &ParameterNames);

void listSummary(llvm::raw_ostream &Out, const Kernel &K);

} // namespace ferry
