// Follows the AST from some code to all the functions and constants that it uses.
#pragma once

#include "DeviceParse/UserCode.h"
#include "Launches/Sites.h"

#include "llvm/ADT/MapVector.h"

namespace ferry {

/// One of the smallest expressions in the user's code that may be constant: a name, a macro, a `sizeof` or a call.
struct ConstantUse {
  const clang::Expr *Use;
  clang::SourceRange Written;      ///< For a macro, its name.
  const clang::NamedDecl *Subject; ///< The variable, enumerator, defaulted member or function, if any.
  const clang::Decl *Owner;        ///< What it stands in.

  [[nodiscard]] bool isMacro() const { return Written != Use->getSourceRange(); }
};

struct Uses {
  /// Each function, and each of the user's variables, members and types, with the one that first led to it.
  llvm::MapVector<const clang::Decl *, const clang::Decl *> Reached;
  std::vector<ConstantUse> Constants;
};

Uses usesOfKernels(llvm::ArrayRef<Site> Sites, const UserCode &User);
/// From all of the user's definitions but those that the kernels reach, which are reached only if the rest uses them.
Uses usesOfHost(const Uses &Kernels, const UserCode &User);
/// What the value of a constant, or the template arguments in a function, can depend on. Calls that are not constant
/// are not followed.
Uses sourcesOf(const clang::Expr &Constant, const UserCode &User);
Uses sourcesOf(const clang::FunctionDecl &Function, const UserCode &User);

/// Null unless it is a constant.
const clang::APValue *valueOf(const clang::VarDecl &Variable);
/// What a function returns, if that is all it does and it takes nothing.
const clang::Expr *onlyResultOf(const clang::FunctionDecl &Function);

} // namespace ferry
