// Runs the destructors on an exception's way to its handler, which Clang's graph leaves out.
#pragma once

#include "Borrow/Walk/Expressions.h"

namespace ferry::borrow {

/// Destroys, in the current state, the objects that an exception ends between `From` and the `try` around it, `To`. If
/// `To` is null, the exception leaves the function. `Values` is the evaluator of the call that is unwound.
void unwind(const Machine &M, const Evaluator &Values, const clang::Stmt &From, const clang::CXXTryStmt *To);

} // namespace ferry::borrow
