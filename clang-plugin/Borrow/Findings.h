// What the analysis finds, as plain data.
#pragma once

#include "Borrow/Places.h"

#include "clang/AST/Expr.h"

namespace ferry::borrow {

struct CallSite {
  clang::SourceLocation Where;
  const clang::FunctionDecl *Callee;
};

/// One call of `preload` or `preload_mut`.
struct Loan {
  const clang::CallExpr *Call;
  bool Mutable;
  /// The calls that lead there, innermost first.
  llvm::SmallVector<CallSite, 2> Trail;
};

enum class Use : uint8_t {
  Read,
  Write,
  Reallocate,
  Destroy,
  // These break no rule.
  Pass,   ///< To `preload`, to another owner, or to a call that is not followed.
  Launch, ///< To a kernel, while no read-only handle holds it.
};

struct Breach {
  Use How;
  clang::SourceLocation Where;
  llvm::SmallVector<CallSite, 2> Trail;
  Loan Broken;
  /// The variable that owns the data, if one does.
  const clang::VarDecl *Owner;
};

/// A use of memory by a statement of the function under analysis, or by what that statement calls.
struct Event {
  const clang::Stmt *During;
  const Place *Used;
  Use How;
  /// Set if this is the staging itself.
  const Loan *Staging;
};

} // namespace ferry::borrow
