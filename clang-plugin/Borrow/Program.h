// The functions of a translation unit: which of them lead to a `preload`, and their control-flow graphs.
#pragma once

#include "Borrow/Roles.h"
#include "Launches/Sites.h"

#include "clang/AST/ParentMap.h"
#include "clang/AST/StmtCXX.h"
#include "clang/Analysis/CFG.h"

#include "llvm/ADT/SetVector.h"

namespace ferry {
class LayoutBuilder;
}

namespace ferry::borrow {

struct Graph {
  explicit Graph(const clang::FunctionDecl &Function);

  /// The innermost whose block the statement is in, if any.
  [[nodiscard]] const clang::CXXTryStmt *tryAround(const clang::Stmt *Inner) const;

  /// Null if Clang cannot build it. It has no edges from calls to handlers.
  std::unique_ptr<clang::CFG> Blocks;
  clang::ParentMap Parents;
  /// Reverse post-order, with a loop's body before what follows the loop, and a `try` before its handlers. The exit is
  /// last.
  std::vector<const clang::CFGBlock *> Order;
  /// By block ID: the position in `Order`, and whether a back edge leads there.
  std::vector<unsigned> Rank;
  std::vector<bool> HeadsLoop;
  llvm::DenseSet<const clang::Stmt *> Elements;
  llvm::DenseMap<const clang::CXXCatchStmt *, const clang::CFGBlock *> Handlers;
  /// For a lambda.
  llvm::DenseMap<const clang::ValueDecl *, clang::FieldDecl *> Captures;
  clang::FieldDecl *CapturedThis = nullptr;
};

bool isPreload(const clang::FunctionDecl &Function);

/// A lambda's body does not count, since it does not run where it stands.
bool contains(const clang::Stmt *S, llvm::function_ref<bool(const clang::Stmt *)> Wanted);

class Program {
public:
  Program(clang::ASTContext &Context, llvm::ArrayRef<Site> Sites, LayoutBuilder &Layouts);

  /// The functions that call `preload`, or that mention one that leads to it.
  [[nodiscard]] llvm::ArrayRef<const clang::FunctionDecl *> stagers() const { return Stagers.getArrayRef(); }
  [[nodiscard]] bool stages(const clang::FunctionDecl &Definition) const { return Stagers.contains(&Definition); }

  /// Those whose initializers lead to `preload`. `main` starts with what they hold.
  [[nodiscard]] llvm::ArrayRef<const clang::VarDecl *> stagingGlobals() const { return Globals; }

  const Graph &graphOf(const clang::FunctionDecl &Definition);
  /// The kernel's parameters that take a launch's last arguments. None, if the call is no launch.
  [[nodiscard]] std::vector<clang::QualType> kernelParameters(const clang::Expr *Call) const;

  /// Whether a field of a closure refers to a variable that the lambda does nothing with but read.
  bool isOnlyRead(const clang::FieldDecl &Capture);

  clang::ASTContext &Context;
  LayoutBuilder &Layouts;
  Roles Types;

private:
  llvm::SetVector<const clang::FunctionDecl *> Stagers;
  std::vector<const clang::VarDecl *> Globals;
  llvm::DenseMap<const clang::FieldDecl *, bool> OnlyRead;
  llvm::DenseMap<const clang::Expr *, Launch> Launches;
  llvm::DenseMap<const clang::FunctionDecl *, std::unique_ptr<Graph>> Graphs;
};

} // namespace ferry::borrow
