// Helps the prover with accesses that no summary can describe, such as those of `std::sort` on an index's own row.
//
// Each such access gets a check that it stays inside its part: the span, member array or element that its pointer came
// from. The check has a form from which the prover learns that too, so it need only prove the parts apart.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Signature.h"

namespace ferry {

/// The kernel must not be bound yet, and must still have its subarray markers.
void confineToParts(const KernelSignature &Signature, const KernelCode &Code);

} // namespace ferry
