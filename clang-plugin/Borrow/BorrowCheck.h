// The borrow checker: the early warning for host code that breaks the rules of `preload` (see docs/borrowing.md).
//
// It runs each function that leads to a `preload` on abstract values, into the functions that it calls, and compares
// each use of memory with the data that handles hold at that point. Each folder builds on those before it:
//
//   Source/  what the program text says: the functions to check, their control-flow graphs, and the roles of types
//   State/   what is known at one point: memory, the call stack, and the ledger of loans, which finds the breaches
//   Models/  what copies, destructors and the functions of libraries do to that state
//   Walk/    the walk over control flow, and the evaluation of statements, expressions and calls
//
// Where the checker cannot tell, it stays silent: the runtime guards what it lets pass, and nothing makes up for a
// correct program that is refused.
#pragma once

#include "Launches/LayoutBuilder.h"
#include "Reporter.h"

namespace ferry {

/// Reports each breach of the rules as an error. With `WantsRemarks`, it also advises on the place of each `preload`.
void checkBorrows(clang::ASTContext &Context, llvm::ArrayRef<Site> Sites, LayoutBuilder &Layouts, bool WantsRemarks,
                  Reporter &Report);

} // namespace ferry
