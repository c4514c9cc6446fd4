// Removes the barriers that a team does not need. Each collective places the barriers that it could need anywhere, so
// neighbouring collectives often have more than enough between them:
//
//     barrier;  a[rank] = x;  barrier;             barrier;  a[rank] = x;
//     barrier;  b[rank] = y;  barrier;      =>               b[rank] = y;  barrier;
#pragma once

#include "Schedule/Instance.h"

namespace ferry {

/// Removes each barrier of the body that does not separate a store to some shared memory from another access to that
/// memory. The body's markers must not be lowered yet.
void thinBarriers(const Instance &In);

/// Has the copies of whole runs into the operands of a team's products go on in the background, until the next barrier.
/// The matrix units need all members, so if one `MayFault`, each product also gets a barrier, at which the rest stop.
void prepareProducts(llvm::Function &Body, bool MayFault);

} // namespace ferry
