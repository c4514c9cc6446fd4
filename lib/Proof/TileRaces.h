// Proves that a team's members do not race in the tiles that they may write: between two barriers, no member writes a
// cell that another uses.
//
// A team's size is a constant, and its subscripts seldom depend on the launch. So this runs all members through the
// kernel together, with the integers that it can know (see MemberValues.h). A member takes both ways at a branch whose
// condition is unknown, and an unknown subscript stands for the whole tile. Unlike the prover's linear arithmetic, that
// copes with halving strides and with partners that differ in one bit.
#pragma once

#include "Kernel/Code.h"
#include "Kernel/Finding.h"
#include "Kernel/Signature.h"

namespace ferry {

void checkTileRaces(const KernelSignature &Signature, const KernelCode &Code, Findings &Found);

} // namespace ferry
