// The files of the option `source=`, whose functions kernels may call.
//
// A device pass parses such a file if kernels call a function that nothing has defined yet. The file's variables are
// those of its own object file. Other files name its static ones by aliases, which it has if it is given the option
// too.
#pragma once

#include "ferry/abi/manifest.hpp"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <set>

namespace clang {
class CompilerInstance;
class CompilerInvocation;
} // namespace clang

namespace ferry {

/// What follows the symbol of a static variable in its alias. It depends on the file's contents, and not on its path.
std::string aliasSuffixFor(llvm::StringRef Source);

/// Has an invocation read that file, as C++, in place of its own.
void switchInput(clang::CompilerInvocation &Invocation, llvm::StringRef Source);

/// Parses a source as the host would, and describes the functions with those `nameHashOf`, and all that they call.
std::vector<abi::BorrowedFunction> describeBorrowed(clang::CompilerInstance &Host, llvm::StringRef Source,
                                                    const std::set<uint64_t> &Names);

} // namespace ferry
