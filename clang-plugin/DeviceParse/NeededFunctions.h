// Guesses which library functions kernels call, so that a device pass can leave the others' bodies unparsed.
#pragma once

#include "DeviceParse/Uses.h"

#include "llvm/ADT/StringSet.h"

namespace ferry {

/// The guess goes by the names of the functions that kernels call in the host's AST. If it leaves out one that a device
/// pass needs, that pass runs again without it.
class NeededFunctions {
public:
  explicit NeededFunctions(const Uses &OfHostKernels);

  /// Whether a device pass should parse the body of `D`, a function in a system header.
  [[nodiscard]] bool mayNeed(const clang::Decl &D) const;

private:
  llvm::StringSet<> Names;
  /// The namespaces, other than `std`, that kernels call into. All their functions are parsed, since a library such as
  /// Eigen calls different ones on a device.
  llvm::StringSet<> Libraries;
};

} // namespace ferry
