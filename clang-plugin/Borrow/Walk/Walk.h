// The walk over one call's control-flow graph. It takes the blocks in order, copies the state at branches and joins it
// where they meet, repeats each loop until its state settles, and carries exceptions to their handlers. What a
// statement means is left to the executor.
#pragma once

#include "Borrow/Walk/Budget.h"
#include "Borrow/Walk/Handlers.h"
#include "Borrow/Walk/Statements.h"

namespace ferry::borrow {

/// Runs the function of `Own`, the innermost frame, from the state `Now`, and leaves there the state at its exit. If no
/// path returns, that state has ended. The exceptions that leave the function are added to `Raised`.
void walk(Frame &Own, Executor &Statements, State &Now, CallStack &Stack, Places &Names, Exceptions &Raised,
          Budget &Work);

} // namespace ferry::borrow
