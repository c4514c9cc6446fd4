// The borrow checker: holds the host's code to the rules of `preload`.
#pragma once

#include "Launches/LayoutBuilder.h"
#include "Reporter.h"

namespace ferry {

/// With `WantsRemarks`, it also says where a `preload` could stand earlier.
void checkBorrows(clang::ASTContext &Context, llvm::ArrayRef<Site> Sites, LayoutBuilder &Layouts, bool WantsRemarks,
                  Reporter &Report);

} // namespace ferry
