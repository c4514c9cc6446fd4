// Finds the arrays among a library's arguments, and makes the pointers and views that refer to them.
#pragma once

#include "Borrow/Models/Machine.h"

namespace ferry::borrow {

/// Returns, in each argument's position, the array or the object that it gives access to. A pair of iterators gives one
/// slice, in the position of the first. The second, and any callable, gives nothing.
llvm::SmallVector<Value, 4> rangesIn(const Machine &M, llvm::ArrayRef<Operand> Arguments);

/// Tells the ledger of a use of each of those.
void touchRangesIn(const Machine &M, llvm::ArrayRef<Operand> Arguments, Use How, Coverage Covered);

/// Returns the first element of a range of the user's own, by calling its `data` or `begin`. Else it returns nothing.
Value startOf(const Machine &M, const Operand &Range);

/// Returns the number, reference, pointer or view that is constructed from the arguments.
Value makeValue(const Machine &M, clang::QualType Type, llvm::ArrayRef<Operand> Arguments);

} // namespace ferry::borrow
