// What may be behind a virtual call, or a call through a pointer: the classes that a file defines, and the functions
// whose addresses it takes.
#pragma once

#include "clang/AST/DeclCXX.h"

#include <map>

namespace ferry {

struct CallTarget {
  const clang::FunctionDecl *Function = nullptr; ///< Null if a class has no one final overrider.
  const clang::CXXRecordDecl *Class = nullptr;   ///< The object's whole class, for a virtual call.
};

/// The targets in a translation unit, outside the standard library, under the `calleeKey` of the calls that may have
/// them.
using CallTargets = std::multimap<std::string, CallTarget>;
CallTargets findCallTargets(const clang::ASTContext &Context);

/// Names the virtual function, or the type of function, that a call has. It is the same in all files, and is empty for
/// any other call.
std::string calleeKey(const clang::CallExpr &Call, const clang::ASTContext &Context);
std::string calleeKey(clang::QualType Function, const clang::ASTContext &Context);

/// If the symbol is not `isStableSymbol`, the numbers in it need not be those of any module.
std::string virtualTableSymbol(const clang::CXXRecordDecl &Class);

/// Whether a symbol means the same whoever has made it. Unnamed types are numbered in the order that they are met.
inline bool isStableSymbol(llvm::StringRef Symbol) { return !Symbol.contains("$_"); }

} // namespace ferry
