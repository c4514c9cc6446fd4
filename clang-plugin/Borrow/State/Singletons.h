// Singletons: function-local statics, and the allocations that static pointers own. They need care, because they
// outlive each call and have a past that the analysis never saw. In
//
//   Vector &table() { static Vector t; if (t.empty()) t.resize(n); return t; }
//
// the `resize` seems to run in any call, though it is over by the time that the data is staged.
#pragma once

#include "Borrow/State/CallStack.h"
#include "Borrow/State/State.h"

namespace ferry::borrow {

/// Returns the function-local static that the place is part of, or the static variable that points to its allocation.
/// Returns null if the place belongs to no singleton.
const clang::VarDecl *singletonOf(const Place *P, const CellMap &Cells);

/// Whether the current code may be a set-up on first use, which ran before the data of `H` was staged.
bool mayBeSetUp(const Holding &H, const CallStack &Stack);

/// Whether a function that is not followed can get at the handle without being given it.
bool isOpenToAll(const Place *Handle, const CellMap &Cells, const CallStack &Stack);

/// Forgets the sizes and null pointers within a static and what it owns, since it may have been in use for long.
void forgetNumbers(const Place *Static, CellMap &Cells);

} // namespace ferry::borrow
