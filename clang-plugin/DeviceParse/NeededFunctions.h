// Guesses which library functions kernels reach, so that a device pass can leave the others' bodies unparsed.
#pragma once

#include "DeviceParse/Uses.h"

#include "llvm/ADT/StringSet.h"

namespace ferry {

/// The guess is by name, and from the host's AST. A pass that finds it short is run again without it.
class NeededFunctions {
public:
  explicit NeededFunctions(const Uses &OfHostKernels);

  /// `D` is a function in a system header of a device pass.
  [[nodiscard]] bool mayNeed(const clang::Decl &D) const;

private:
  llvm::StringSet<> Names;
  /// Namespaces other than `std` that are kept whole: a library such as Eigen takes other paths on a device.
  llvm::StringSet<> Libraries;
};

} // namespace ferry
