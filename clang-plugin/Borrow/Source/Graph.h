// A function's control-flow graph, as Clang builds it, with the order in which the walk takes its blocks.
#pragma once

#include "clang/AST/ParentMap.h"
#include "clang/AST/StmtCXX.h"
#include "clang/Analysis/CFG.h"

#include "llvm/ADT/DenseSet.h"

namespace ferry::borrow {

struct Graph {
  explicit Graph(const clang::FunctionDecl &Function);

  /// Returns the innermost `try` whose block holds the statement, or null.
  [[nodiscard]] const clang::CXXTryStmt *tryAround(const clang::Stmt *Inner) const;

  /// This is null if Clang cannot build the graph. It has no edges from calls to handlers.
  std::unique_ptr<clang::CFG> Blocks;
  clang::ParentMap Parents;
  /// The blocks in reverse post-order. A loop's body comes before what follows the loop, a `try` block before its
  /// handlers, and the exit last.
  std::vector<const clang::CFGBlock *> Order;
  /// For each block's ID, its position in `Order`.
  std::vector<unsigned> Rank;
  /// For each block's ID, whether a back edge leads to it.
  std::vector<bool> HeadsLoop;
  /// The statements and expressions that the blocks list. Others, such as default arguments, are not in the graph.
  llvm::DenseSet<const clang::Stmt *> Elements;
  /// The first block of each handler.
  llvm::DenseMap<const clang::CXXCatchStmt *, const clang::CFGBlock *> Handlers;
  /// If the function is a lambda's, the fields of the closure that hold what it captures.
  llvm::DenseMap<const clang::ValueDecl *, clang::FieldDecl *> Captures;
  clang::FieldDecl *CapturedThis = nullptr;
};

/// Whether `S`, which may be null, or anything within it is wanted. The search skips the bodies of lambdas, since they
/// do not run where they stand.
bool contains(const clang::Stmt *S, llvm::function_ref<bool(const clang::Stmt *)> Wanted);

} // namespace ferry::borrow
