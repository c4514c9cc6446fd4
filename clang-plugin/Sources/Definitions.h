// Hashes a file's function definitions, so that the runtime can tell if kernels were compiled from other ones than
// the program was linked with.
#pragma once

#include "ferry/abi/host_code.hpp"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>
#include <vector>

namespace clang {
class ASTContext;
class FunctionDecl;
} // namespace clang

namespace ferry {

/// The functions that other files may call, and that this one defines outside the system's headers.
std::vector<const clang::FunctionDecl *> exportedFunctionsOf(const clang::ASTContext &Context);

/// The same in every parse of the file. Overloads may share it.
uint64_t nameHashOf(const clang::FunctionDecl &Function);

/// Visits those functions, and all that they call outside the system's headers.
void hashDefinitions(std::vector<const clang::FunctionDecl *> Roots,
                     llvm::function_ref<void(const clang::FunctionDecl &, abi::DefinitionHash)> Visit);

} // namespace ferry
