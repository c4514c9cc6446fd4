// Finds each `preload` that would do more good somewhere else: before a loop that stages the same data in every
// iteration, or before host work that its copy could overlap.
#pragma once

#include "Borrow/State/Ledger.h"

#include "clang/AST/ParentMap.h"

namespace ferry::borrow {

/// Advises on the handles that one function declares. `Events` and `Parents` are both that function's.
void advisePlacement(llvm::ArrayRef<Event> Events, const clang::ParentMap &Parents, FindingReporter &Report);

} // namespace ferry::borrow
