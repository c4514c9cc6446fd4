#pragma once

#include "Kernel/Kernel.h"

namespace ferry {

/// Replaces `printf`, `puts` and `putchar` by calls that send the format's number and the arguments to the host,
/// which does the formatting. Returns whether there were any.
bool lowerPrintf(Kernel &K);

} // namespace ferry
