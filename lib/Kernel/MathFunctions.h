// The functions of <cmath> that a device's math library supplies.
#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/IR/Intrinsics.h"

#include <optional>

namespace ferry {

struct MathFunction {
  llvm::StringRef Name; ///< C's name for the `double` version.
  bool IsFloat;
};

std::optional<MathFunction> mathFunction(llvm::StringRef Symbol);

/// The intrinsic that Clang puts in place of a direct call of some other function of `<cmath>`, if any.
llvm::Intrinsic::ID mathIntrinsic(llvm::StringRef Symbol);

} // namespace ferry
