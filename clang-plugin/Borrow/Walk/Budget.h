// Decides which calls of the user's functions are followed. A callee is run again for each caller's state, so without
// limits the work could grow exponentially with the depth of the calls.
#pragma once

#include "Borrow/Models/Machine.h"

namespace ferry::borrow {

/// Whether the call can matter. With nothing staged, it does only if it stages something, or changes what points where.
bool isWorthFollowing(const Machine &M, const Call &C, const clang::FunctionDecl &Definition);

/// Bounds the work under each call that the function being checked makes.
class Budget {
public:
  /// Counts one element of a graph.
  void spend() { ++Spent; }
  /// Whether the call may be followed. If it is one of the outermost function's, the count starts afresh.
  bool allows(const Call &C, const clang::FunctionDecl &Definition, const CallStack &Stack,
              llvm::ArrayRef<Holding> Holdings);

private:
  unsigned Spent = 0;
  /// How often each call has been followed, by its expression and a hash of its arguments and the holdings.
  llvm::DenseMap<std::pair<const clang::Stmt *, unsigned>, unsigned> Visits;
};

} // namespace ferry::borrow
