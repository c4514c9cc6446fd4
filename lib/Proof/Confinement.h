#pragma once

#include "Kernel/Kernel.h"

namespace ferry {

/// Checks each irregular access to a written array against its span, member array or element, in a form from which the
/// prover learns that it stays there. That proves `std::sort` on an index's own row, whose pointers no summary
/// describes.
void confineToParts(Kernel &K);

} // namespace ferry
