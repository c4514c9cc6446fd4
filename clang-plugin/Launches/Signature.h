// The checks that need no more than a kernel's declaration and the call.
#pragma once

#include "Launches/LayoutBuilder.h"
#include "Reporter.h"

namespace ferry {

/// Reports the parameters that cannot go to a device. `Notes` say where the kernel is launched, if it is.
void checkParameters(const clang::FunctionDecl &Kernel, llvm::ArrayRef<Note> Notes, LayoutBuilder &Layouts,
                     Reporter &Report);

/// Reports what is wrong with a site of the kind `Launch` or `Mismatch`, if anything.
void checkLaunch(const Site &S, LayoutBuilder &Layouts, Reporter &Report);

} // namespace ferry
