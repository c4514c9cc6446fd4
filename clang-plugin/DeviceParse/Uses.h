// Follows the AST from some code to all the functions and constants that it uses.
#pragma once

#include "DeviceParse/UserCode.h"
#include "Launches/CallTargets.h"
#include "Launches/Sites.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <set>

namespace ferry {

/// One of the smallest expressions in the user's code that may be constant: a name, a macro, a `sizeof` or a call.
struct ConstantUse {
  const clang::Expr *Use;
  clang::SourceRange Written;      ///< Where the user wrote it. For a macro's expansion, that is the macro's name.
  const clang::NamedDecl *Subject; ///< The variable, enumerator, defaulted member or function, if any.
  const clang::Decl *Owner;        ///< The declaration that contains it.

  [[nodiscard]] bool isMacro() const { return Written != Use->getSourceRange(); }
};

struct Uses {
  /// Each function, and each of the user's variables, members and types, with the declaration that first used it.
  llvm::MapVector<const clang::Decl *, const clang::Decl *> Used;
  std::vector<ConstantUse> Constants;
  std::set<std::string> Called; ///< The `calleeKey` of each indirect call.
  /// The classes and the functions that those may have as targets. The latter are among `Used`, as the overriders are.
  llvm::SetVector<const clang::Decl *> Targets;
};

/// What some functions use on a device. `Called` has the keys of indirect calls that the code of other files makes.
Uses usesOnDevice(llvm::ArrayRef<const clang::Decl *> Roots, const std::set<std::string> &Called, const UserCode &User);
/// The same for the kernels of these launches.
Uses usesOfKernels(llvm::ArrayRef<Site> Sites, const std::set<std::string> &Called, const UserCode &User);
/// What host code uses. The walk starts from each of the user's definitions that no kernel uses.
Uses usesOfHost(const Uses &Kernels, const UserCode &User);
/// What the value of a constant, or the template arguments in a function, can depend on. Calls that are not constant
/// are not followed.
Uses sourcesOf(const clang::Expr &Constant, const UserCode &User);
Uses sourcesOf(const clang::FunctionDecl &Function, const UserCode &User);

/// Returns the variable's value, or null if it is not a constant.
const clang::APValue *valueOf(const clang::VarDecl &Variable);
/// If the function has no parameters and its body is `return E;`, returns E.
const clang::Expr *onlyResultOf(const clang::FunctionDecl &Function);

} // namespace ferry
