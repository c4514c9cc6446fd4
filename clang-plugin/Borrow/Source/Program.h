// What the checker knows of the translation unit as a whole, before it runs any function.
#pragma once

#include "Borrow/Source/Graph.h"
#include "Borrow/Source/Roles.h"
#include "Launches/Sites.h"

#include "llvm/ADT/SetVector.h"

namespace ferry {
class LayoutBuilder;
}

namespace ferry::borrow {

/// Whether the function is `ferry::preload` or `ferry::preload_mut`.
bool isPreload(const clang::FunctionDecl &Function);

class Program {
public:
  Program(clang::ASTContext &Context, llvm::ArrayRef<Site> Sites, LayoutBuilder &Layouts);

  /// Whether the function calls `preload`, or mentions a function that leads to it.
  [[nodiscard]] bool leadsToPreload(const clang::FunctionDecl &Definition) const {
    return Preloading.contains(&Definition);
  }
  /// Returns all the functions that lead to a `preload`, in the order of the source.
  [[nodiscard]] llvm::SmallVector<const clang::FunctionDecl *> functionsToCheck() const;
  /// Returns the globals whose initializers lead to a `preload`. `main` starts with the data that they hold.
  [[nodiscard]] llvm::ArrayRef<const clang::VarDecl *> preloadingGlobals() const { return Globals; }

  const Graph &graphOf(const clang::FunctionDecl &Definition);
  /// Returns the types of the kernel's parameters, which take a launch's last arguments. Other calls have none.
  [[nodiscard]] std::vector<clang::QualType> kernelParameters(const clang::Expr *Call) const;
  /// Whether a closure's field captures an integer variable that the lambda only reads.
  bool isOnlyRead(const clang::FieldDecl &Capture);

  clang::ASTContext &Context;
  LayoutBuilder &Layouts;
  Roles Types;

private:
  llvm::SetVector<const clang::FunctionDecl *> Preloading;
  std::vector<const clang::VarDecl *> Globals;
  llvm::DenseMap<const clang::FieldDecl *, bool> OnlyRead;
  llvm::DenseMap<const clang::Expr *, Launch> Launches;
  llvm::DenseMap<const clang::FunctionDecl *, std::unique_ptr<Graph>> Graphs;
};

} // namespace ferry::borrow
